//! Turns the fuzzer's bytes into inputs.

use bytes::Bytes;
use libfuzzer_sys::arbitrary::Unstructured;

/// Choices read from the fuzzer's bytes. Once they run out, each is the first on offer.
pub struct Dice<'a>(Unstructured<'a>);

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.0.choose_index(end).unwrap_or(0)
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == chances - 1
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| make(self)).collect()
    }

    /// Mostly leaves the bytes alone, and sometimes cuts them short or overwrites a few.
    pub fn damage(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        while !bytes.is_empty() && self.one_in(4) {
            let place = self.below(bytes.len());
            match self.below(4) {
                0 => bytes.truncate(place),
                _ => bytes[place] = self.below(256) as u8,
            }
        }
        bytes
    }

    /// The events of a stream in any of the line endings that it may have.
    pub fn event_stream(&mut self, data: &[String]) -> Vec<u8> {
        let end = self.pick(&["\n", "\r\n", "\r"]);
        let mut stream = self.pick(&["", "\u{feff}"]).to_owned();
        for data in data {
            let lead = self.pick(&["", ": comment\n", "id: 1\n", "event: message\n", "\n"]);
            stream += &format!("{lead}data: {data}\n\n").replace('\n', end);
        }
        stream.into()
    }

    /// The same bytes, as a network might deliver them.
    pub fn split(&mut self, bytes: &[u8]) -> Vec<Bytes> {
        bytes.chunks(1 + self.below(40)).map(Bytes::copy_from_slice).collect()
    }
}

/// The data of each event that the gateway wrote, read without the gateway's parser.
pub fn data_in(stream: &str) -> Vec<String> {
    let data_of = |event: &str| {
        let lines: Vec<_> = event.split('\n').filter_map(|line| line.strip_prefix("data:")).collect();
        (!lines.is_empty()).then(|| lines.join("\n").trim().to_owned())
    };
    stream.split("\n\n").filter_map(data_of).collect()
}

pub fn run<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
}
