//! Finds the Postgres programs installed on this machine.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

const OLDEST_SUPPORTED: u32 = 15;

/// Debian, Red Hat and Homebrew keep one directory for each major version, off `PATH`.
const VERSIONED_PLACES: [(&str, &str); 6] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/opt/homebrew/opt", "libpq"),
    ("/usr/local/opt", "libpq"),
];

/// The directory of the newest installation, or of the major version that existing data needs.
pub fn find(chosen: Option<&Path>, data_version: Option<u32>) -> Result<PathBuf> {
    let suits = |version: u32| data_version.map_or(version >= OLDEST_SUPPORTED, |needed| version == needed);
    // Client packages have no `initdb`.
    let found = installed(chosen, "initdb")
        .filter(|(version, _)| suits(*version))
        .min_by_key(|(version, _)| std::cmp::Reverse(*version));

    found.map(|(_, directory)| directory).with_context(|| {
        let wanted = match data_version {
            Some(version) => format!("Postgres {version}, which wrote this data directory,"),
            None => format!("Postgres {OLDEST_SUPPORTED} or later"),
        };
        match chosen {
            Some(directory) => format!("{wanted} is not in --postgres-bin {}", directory.display()),
            None => format!(
                "{wanted} was not found. Install it (`apt-get install postgresql` or `brew install \
                 postgresql`), name the directory of its initdb with --postgres-bin, or set DATABASE_URL"
            ),
        }
    })
}

/// The directory of the oldest `pg_dump` that can read this server. Any later `pg_restore` reads its files.
pub fn to_dump(chosen: Option<&Path>, server_version: u32) -> Result<PathBuf> {
    let found = installed(chosen, "pg_dump").filter(|(version, _)| *version >= server_version).min();
    found.map(|(_, directory)| directory).with_context(|| missing("pg_dump", server_version, chosen))
}

/// The directory of the newest `pg_restore`.
pub fn to_restore(chosen: Option<&Path>) -> Result<PathBuf> {
    let found = installed(chosen, "pg_restore").filter(|(version, _)| *version >= OLDEST_SUPPORTED).max();
    found.map(|(_, directory)| directory).with_context(|| missing("pg_restore", OLDEST_SUPPORTED, chosen))
}

fn missing(program: &str, version: u32, chosen: Option<&Path>) -> String {
    match chosen {
        Some(directory) => {
            format!("{program} {version} or later is not in --postgres-bin {}", directory.display())
        }
        None => format!(
            "{program} {version} or later was not found. Install it (`apt-get install \
             postgresql-client-{version}` or `brew install libpq`), or name its directory with --postgres-bin"
        ),
    }
}

fn installed(chosen: Option<&Path>, program: &'static str) -> impl Iterator<Item = (u32, PathBuf)> {
    let candidates = chosen.map_or_else(usual_places, |directory| vec![directory.to_owned()]);
    candidates.into_iter().filter_map(move |directory| inspect(&directory, program))
}

fn usual_places() -> Vec<PathBuf> {
    let mut places: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    places.extend(output_of(Path::new("pg_config"), "--bindir").map(PathBuf::from));
    for (parent, prefix) in VERSIONED_PLACES {
        let entries = Path::new(parent).read_dir().into_iter().flatten().flatten();
        let versions = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        places.extend(versions.map(|entry| entry.path().join("bin")));
    }
    places
}

/// The major version and real directory of a program.
fn inspect(directory: &Path, program: &str) -> Option<(u32, PathBuf)> {
    // Debian's wrapper has another name, and chooses a version by itself.
    let real = directory.join(program).canonicalize().ok().filter(|real| real.ends_with(program))?;
    let version = major_version(&output_of(&real, "--version")?)?;
    Some((version, real.parent()?.to_owned()))
}

fn output_of(program: &Path, argument: &str) -> Option<String> {
    let output =
        Command::new(program).arg(argument).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}

fn major_version(banner: &str) -> Option<u32> {
    banner.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::major_version;

    #[test]
    fn the_major_version_is_read_from_any_packagers_banner() {
        assert_eq!(major_version("initdb (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)"), Some(15));
        assert_eq!(major_version("initdb (PostgreSQL) 18.1 (Homebrew)"), Some(18));
        assert_eq!(major_version("initdb (PostgreSQL) 19beta2"), Some(19));
        assert_eq!(major_version("not found"), None);
    }
}
