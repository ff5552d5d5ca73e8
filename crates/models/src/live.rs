//! One real round trip, to learn whether a model works before a task depends on it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_transcript::{Answer, Charge, Failure, FailureKind, Message, ToolOutput, ToolSpec, headline};
use serde_json::json;

use crate::client::{Client, Meter, StreamLimits};
use crate::conversation::Conversation;
use crate::model::Model;
use crate::price::Pricing;

const LIMITS: StreamLimits = StreamLimits { idle: Duration::from_secs(60), total: Duration::from_secs(120) };
/// Services cache no prompt below 1,024 to 4,096 tokens, by model. Each number is a token or more.
const PADDING_NUMBERS: u32 = 2200;

/// Two requests: the model calls a tool, and then answers its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LiveCheck {
    pub elapsed: Duration,
    /// Of both requests.
    pub charge: Charge,
    /// The second request's input, and how much of that came from the cache.
    pub input_tokens: u64,
    pub cached_tokens: u64,
}

impl Client {
    /// Nothing is retried. A failure's charge covers both requests.
    pub async fn try_live(&self, model: Arc<Model>) -> Result<LiveCheck, Failure> {
        let started = Instant::now();
        let mut conversation = opening(model);
        let mut charge = Charge::default();
        let answer = self.ask(&conversation, &mut charge).await?;
        if answer.calls.is_empty() {
            let message = format!("the model did not call the tool that it was asked to: {}", headline(&answer.text));
            return Err(Failure { charge: Some(charge), ..Failure::new(FailureKind::Rejected, message) });
        }
        conversation.push(Message::Answer(&answer));
        for index in 0..answer.calls.len() {
            conversation.push(Message::Result { index, output: &ToolOutput::ok("pong") });
        }
        let usage = self.ask(&conversation, &mut charge).await?.usage;
        Ok(LiveCheck {
            elapsed: started.elapsed(),
            charge,
            input_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
        })
    }

    async fn ask(&self, conversation: &Conversation, spent: &mut Charge) -> Result<Answer, Failure> {
        match self.send(conversation.request(), LIMITS, &Meter::default(), |_| {}).await {
            Ok((answer, charge)) => {
                *spent += charge;
                Ok(answer)
            }
            Err(failure) => {
                *spent += failure.charge.unwrap_or_default();
                Err(Failure { charge: (*spent != Charge::default()).then_some(*spent), ..failure })
            }
        }
    }
}

fn opening(model: Arc<Model>) -> Conversation {
    let mut system = String::from("This is a test of the connection. Be brief.");
    // A free model has no bill for a cache to lower, and may read slowly.
    if model.pricing() != Pricing::Free {
        system += " These numbers only make the prompt long enough to be cached:";
        system.extend((0..PADDING_NUMBERS).map(|number| format!(" {}", number % 1000)));
    }
    let ping = ToolSpec {
        name: "ping".into(),
        description: "Tests the connection.".into(),
        schema: json!({"type": "object", "properties": {"text": {"type": "string"}}}),
    };
    let mut conversation = Conversation::new(model, &system, &[ping], "baton-doctor");
    conversation.push(Message::Told("Call `ping` once, then say what it returned."));
    conversation
}
