//! The console's built files: WebAssembly, styles, fonts and icons.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use leptos::config::{LeptosOptions, get_config_from_str};
use tower_http::services::ServeDir;
use tower_http::set_header::SetResponseHeaderLayer;

const LEPTOS_TOML: &str = include_str!("../../../Leptos.toml");

pub struct Site {
    pub options: LeptosOptions,
    directory: Option<PathBuf>,
}

impl Site {
    pub fn find(chosen: Option<&Path>) -> Result<Self> {
        let options = get_config_from_str(LEPTOS_TOML)?;
        let is_built = |directory: &PathBuf| directory.join(&*options.site_pkg_dir).is_dir();
        let directory = match chosen.map(Path::to_owned) {
            Some(chosen) if is_built(&chosen) => Some(chosen),
            Some(chosen) => bail!("--site-dir {} holds no built console", chosen.display()),
            None => usual_places(&options)?.into_iter().find(is_built),
        };
        if directory.is_none() {
            tracing::warn!(
                "the console's files were not found, so only the API will work. \
                 Build them with `make release`, or give --site-dir"
            );
        }
        Ok(Self { options, directory })
    }

    /// Serves the files, and leaves any other request to the console.
    pub fn router(&self, console: Router) -> Router {
        let Some(directory) = &self.directory else { return console };
        let files = ServeDir::new(directory)
            .precompressed_br()
            .precompressed_gzip()
            .append_index_html_on_directories(false)
            .call_fallback_on_method_not_allowed(true)
            .fallback(console);
        let header =
            |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
        // Names stay the same from one release to the next, so a browser must ask with its ETag each time.
        Router::new()
            .fallback_service(files)
            .layer(header(CACHE_CONTROL, "no-cache"))
            .layer(header(X_CONTENT_TYPE_OPTIONS, "nosniff"))
    }
}

/// Beside a released program, beside the directory of one that cargo built, or under the current one.
fn usual_places(options: &LeptosOptions) -> Result<Vec<PathBuf>> {
    let program = env::current_exe()?.canonicalize()?;
    let nearby = program.ancestors().skip(1).take(2).map(|directory| directory.join("site"));
    Ok(nearby.chain([PathBuf::from(&*options.site_root)]).collect())
}

#[cfg(test)]
mod tests {
    use super::LEPTOS_TOML;

    fn settings_under<'a>(header: &str, toml: &'a str) -> Vec<&'a str> {
        let section = toml.lines().skip_while(|line| *line != header).skip(1);
        section.take_while(|line| !line.starts_with('[')).filter(|line| line.contains(" = ")).collect()
    }

    #[test]
    fn the_server_and_cargo_leptos_agree_on_the_sites_layout() {
        let served = settings_under("[package.metadata.leptos]", LEPTOS_TOML);
        let built = settings_under("[[workspace.metadata.leptos]]", include_str!("../../../Cargo.toml"));

        assert!(served.contains(&concat!("output-name = \"", env!("LEPTOS_OUTPUT_NAME"), "\"")));
        for setting in served {
            assert!(built.contains(&setting), "Cargo.toml lacks `{setting}`");
        }
    }
}
