//! The gateway's `model` module, from the upstream's bytes to the client's.

#[path = "../../../../../server/gateway/src/model/api.rs"]
mod api;
#[path = "../../../../../server/gateway/src/model/backlog.rs"]
mod backlog;
#[path = "../../../../../server/gateway/src/model/chat.rs"]
mod chat;
#[path = "../../../../../server/gateway/src/model/chat_choice.rs"]
mod chat_choice;
#[path = "../../../../../server/gateway/src/model/chat_stream.rs"]
mod chat_stream;
#[path = "../../../../../server/gateway/src/model/client.rs"]
mod client;
#[path = "../../../../../server/gateway/src/model/estimate.rs"]
mod estimate;
#[path = "../../../../../server/gateway/src/model/judge.rs"]
mod judge;
#[path = "../../../../../server/gateway/src/model/messages.rs"]
mod messages;
#[path = "../../../../../server/gateway/src/model/object.rs"]
mod object;
#[path = "../../../../../server/gateway/src/model/reading.rs"]
mod reading;
#[path = "../../../../../server/gateway/src/model/relay.rs"]
mod relay;
#[path = "../../../../../server/gateway/src/model/responses.rs"]
mod responses;
#[path = "../../../../../server/gateway/src/model/responses_stream.rs"]
mod responses_stream;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use capstan_rules::Tool;

pub use self::api::Api;

const MAX_BYTES: usize = 32 << 20;
const BYTES_PER_CALL: usize = 16 << 10;

#[derive(PartialEq)]
pub struct Outcome {
    pub written: String,
    pub allowed: Vec<(Tool, Arc<str>)>,
    pub settled: Vec<String>,
}

pub fn relayed(api: Api, chunks: Vec<Bytes>) -> Outcome {
    let exchange = exchange::Exchange::default();
    let written = capstan_fuzz::run(async {
        let (client, body) = client::Client::new(Duration::from_secs(60));
        let relay = relay::Relay::new(&exchange, reading::Reading::new(api, 10), client, true);
        let read = axum::body::to_bytes(body, usize::MAX);
        tokio::join!(relay.run(Default::default(), chunks), read).1.unwrap()
    });
    // The ids of the messages that the gateway makes are random.
    let mut written = String::from_utf8(written.into()).unwrap();
    while let Some(start) = written.find(responses::INVENTED_ID) {
        written
            .replace_range(start..start + responses::INVENTED_ID.len() + uuid::fmt::Simple::LENGTH, "made");
    }
    Outcome { written, allowed: exchange.sender.allowed.into_inner(), settled: exchange.settled.into_inner() }
}

mod exchange {
    use std::borrow::Cow;
    use std::time::Duration;

    use capstan_contract::Problem;
    use capstan_rules::Used;
    use parking_lot::Mutex;
    use serde_json::{Value, json};

    use super::judge::Judge;
    use super::reading::Reading;
    use crate::forward::Fault;
    use crate::sender::{Gateway, Sender};

    #[derive(Default)]
    pub struct Exchange {
        pub gateway: Gateway,
        pub sender: Sender,
        pub name: String,
        pub setup: Setup,
        pub shape: Shape,
        pub settled: Mutex<Vec<String>>,
    }

    #[derive(Default)]
    pub struct Setup {
        pub upstream_timeout: Duration,
    }

    #[derive(Default)]
    pub struct Shape;

    impl Shape {
        pub fn body(&self, problem: &Problem) -> Value {
            json!({ "error": problem.detail })
        }
    }

    impl Exchange {
        pub fn judge(&self) -> Judge<'_> {
            Judge::new(&self.gateway, &self.sender, 0)
        }

        pub fn garbled(&self, how: &str) -> Problem {
            Fault::garbled(&self.name, how).problem()
        }

        pub fn without_credential<'a>(&self, text: &'a str) -> Cow<'a, str> {
            text.into()
        }

        pub async fn settle(&self, _reservation: uuid::Uuid, _: &Reading, used: Used) {
            self.settled.lock().push(format!("{used:?}"));
        }
    }
}
