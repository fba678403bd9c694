//! `capstan export`, `plan` and `apply`, which go through a running server's API.

mod remote;

use std::fs::File;
use std::io::{self, Read, Write, stdin, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use capstan_contract::{MAX_LIMITS_FILE_BYTES, Plan};
use clap::Subcommand;

use self::remote::Remote;

#[derive(Subcommand)]
pub enum Command {
    /// Print a server's limits, quotas, tenants and prices as YAML
    Export(Remote),
    /// Show what applying a file of limits would change
    Plan {
        /// A YAML file, or - for standard input
        file: PathBuf,

        /// Exit with 5 if anything would change
        #[arg(long)]
        check: bool,

        #[command(flatten)]
        remote: Remote,
    },
    /// Apply a file of limits, all or nothing
    Apply {
        /// A YAML file, or - for standard input
        file: PathBuf,

        /// Apply only if the changes are still those of this plan
        #[arg(long, value_name = "ID")]
        plan: Option<i64>,

        #[command(flatten)]
        remote: Remote,
    },
}

#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Refused = 1,
    /// As for a mistake in the arguments.
    Usage = 2,
    Unreachable = 3,
    NotAllowed = 4,
    WouldChange = 5,
}

struct Failure(Exit, String);

pub async fn run(command: Command) -> ExitCode {
    let exit = carry_out(command).await.unwrap_or_else(|Failure(exit, message)| {
        eprintln!("error: {message}");
        exit
    });
    ExitCode::from(exit as u8)
}

async fn carry_out(command: Command) -> Result<Exit, Failure> {
    let (output, exit) = match command {
        Command::Export(remote) => (remote.export().await?, Exit::Done),
        Command::Plan { file, check, remote } => {
            let plan = remote.submit("plan", &file, None).await?;
            (as_diff(&plan), if check && !plan.documents.is_empty() { Exit::WouldChange } else { Exit::Done })
        }
        Command::Apply { file, plan, remote } => {
            (as_diff(&remote.submit("apply", &file, plan).await?), Exit::Done)
        }
    };
    match stdout().write_all(output.as_bytes()) {
        // `| head` has read all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure(Exit::Usage, format!("cannot write the output: {error}")))
        }
        _ => Ok(exit),
    }
}

/// Gives the name that messages call the file by, and its bytes.
fn read(path: &Path) -> Result<(String, Vec<u8>), Failure> {
    let (name, source): (_, io::Result<Box<dyn Read>>) = match path.to_str() {
        Some("-") => ("<stdin>".to_owned(), Ok(Box::new(stdin()))),
        _ => (path.display().to_string(), File::open(path).map(|file| Box::new(file) as _)),
    };
    let mut bytes = Vec::new();
    match source.and_then(|source| source.take(MAX_LIMITS_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
        Err(error) => Err(Failure(Exit::Usage, format!("cannot read {name}: {error}"))),
        Ok(length) if length > MAX_LIMITS_FILE_BYTES => {
            Err(Failure(Exit::Refused, format!("{name} is larger than {} MiB", MAX_LIMITS_FILE_BYTES >> 20)))
        }
        Ok(_) => Ok((name, bytes)),
    }
}

/// A code block marked `diff` colours these lines.
fn as_diff(plan: &Plan) -> String {
    let mut lines = Vec::new();
    for document in &plan.documents {
        lines.push(document.about.clone());
        for change in &document.changes {
            let sides = [('-', &change.before), ('+', &change.after)].into_iter();
            lines.extend(
                sides.filter_map(|(sign, text)| Some(format!("{sign} {}: {}", change.what, text.as_ref()?))),
            );
        }
        lines.push(String::new());
    }
    lines.extend(plan.warnings.iter().map(|warning| format!("! {warning}")));
    lines.push(match (plan.documents.is_empty(), plan.applied) {
        (true, _) => "No changes.\n".to_owned(),
        (false, true) => format!("Applied {}.\n", plan.size()),
        (false, false) => format!("{} to apply, as plan {}.\n", plan.size(), plan.id),
    });
    lines.join("\n")
}
