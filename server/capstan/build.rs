//! Makes the console's site for the program to carry. Only an unoptimised build in a checkout goes without.

use std::path::PathBuf;
use std::process::{Command, exit};
use std::{env, fs};

const ROOT: &str = "../..";
const SOURCES: [&str; 8] = [
    "app/console",
    "app/contract",
    "app/rules",
    "style/assets",
    "style/main.css",
    "style/package-lock.json",
    "scripts/site",
    "Cargo.lock",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let site = out.join("site");
    fs::create_dir_all(&site)?;
    println!("cargo::rerun-if-env-changed=CAPSTAN_DEV_SITE");
    if env::var("PROFILE")? == "debug" && env::var_os("CAPSTAN_DEV_SITE").is_some() {
        return Ok(());
    }
    for source in SOURCES {
        println!("cargo::rerun-if-changed={ROOT}/{source}");
    }

    // `cargo install` skips .cargo/config.toml. With it or without, the server and the page must agree.
    let is_erased = env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some();
    let built = Command::new(format!("{ROOT}/scripts/site"))
        .env("LEPTOS_SITE_ROOT", &site)
        .env("CARGO_ENCODED_RUSTFLAGS", if is_erased { "--cfg\x1ferase_components" } else { "" })
        // Beside `build`, since this build has its own directory locked.
        .env("CARGO_TARGET_DIR", out.ancestors().nth(3).unwrap_or(&out).join("site"))
        .status()?;
    if !built.success() {
        exit(1);
    }
    // Leptos asks for this name unless it was compiled with that variable.
    if env::var_os("LEPTOS_OUTPUT_NAME").is_none() {
        for ending in ["wasm", "wasm.br", "wasm.gz"] {
            fs::rename(
                site.join(format!("pkg/capstan.{ending}")),
                site.join(format!("pkg/capstan_bg.{ending}")),
            )?;
        }
    }
    Ok(())
}
