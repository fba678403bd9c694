//! Files inside the program, in the form that `ServeDir` reads.

use std::future::{Ready, ready};
use std::io::{self, Cursor, ErrorKind, SeekFrom};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::SystemTime;

use include_dir::Dir;
use tokio::io::{AsyncRead, AsyncSeek, ReadBuf};
use tower_http::services::fs::{Backend, File, Metadata};

#[derive(Clone)]
pub struct BuiltIn(pub &'static Dir<'static>);

#[derive(Clone)]
pub struct Opened {
    bytes: Cursor<&'static [u8]>,
    modified: Option<SystemTime>,
}

type Found = Ready<io::Result<Opened>>;

impl BuiltIn {
    fn find(&self, path: &Path) -> io::Result<Opened> {
        let file = self.0.get_file(path.strip_prefix(".").unwrap_or(path)).ok_or(ErrorKind::NotFound)?;
        Ok(Opened { bytes: Cursor::new(file.contents()), modified: file.metadata().map(|it| it.modified()) })
    }
}

impl Backend for BuiltIn {
    type File = Opened;
    type Metadata = Opened;
    type OpenFuture = Found;
    type MetadataFuture = Found;

    fn open(&self, path: PathBuf) -> Found {
        ready(self.find(&path))
    }

    fn metadata(&self, path: PathBuf) -> Found {
        ready(self.find(&path))
    }
}

impl File for Opened {
    type Metadata = Self;
    type MetadataFuture<'a> = Found;

    fn metadata(&self) -> Found {
        ready(Ok(self.clone()))
    }
}

impl Metadata for Opened {
    fn is_dir(&self) -> bool {
        false
    }

    fn modified(&self) -> io::Result<SystemTime> {
        self.modified.ok_or(ErrorKind::Unsupported.into())
    }

    fn len(&self) -> u64 {
        self.bytes.get_ref().len() as u64
    }
}

impl AsyncRead for Opened {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, into: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.bytes).poll_read(cx, into)
    }
}

impl AsyncSeek for Opened {
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        Pin::new(&mut self.bytes).start_seek(position)
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<u64>> {
        Pin::new(&mut self.bytes).poll_complete(cx)
    }
}
