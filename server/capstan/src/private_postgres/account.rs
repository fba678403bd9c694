//! The unprivileged account that runs Postgres when Capstan is root, since Postgres refuses to be.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
}

impl Account {
    /// `None` when this process is not root, and Postgres can run as the same user.
    pub fn in_place_of_root(data: &Path) -> Result<Option<Self>> {
        if !rustix::process::geteuid().is_root() {
            return Ok(None);
        }
        ensure!(
            cfg!(target_os = "linux"),
            "Postgres does not run as root. Run Capstan as an ordinary user, or set DATABASE_URL"
        );
        if let Ok(existing) = data.metadata() {
            let owner = Self { uid: existing.uid(), gid: existing.gid() };
            if owner.uid != 0 {
                return Ok(Some(owner));
            }
        }
        ["postgres", "nobody"].into_iter().find_map(Self::named).map(Some).context(
            "Postgres does not run as root, and there is no `postgres` or `nobody` account to run it. \
             Add one, run Capstan as an ordinary user, or set DATABASE_URL",
        )
    }

    fn named(name: &str) -> Option<Self> {
        let id = |flag| {
            let output = Command::new("id").args([flag, name]).output().ok()?;
            String::from_utf8(output.stdout).ok()?.trim().parse().ok()
        };
        Some(Self { uid: id("-u")?, gid: id("-g")? })
    }
}
