//! How far the editor has fallen behind.
//!
//! The protocol's library queues without limit. So a conversation takes no more from its task while many updates wait
//! here, and reads what it has missed from the store.

use agent_client_protocol::{LineDirection, Stdio};
use tokio::sync::watch;

const MOST_WAITING: usize = 256;

/// Counts the updates that have been queued and not yet written.
#[derive(Clone, Default)]
pub struct Outbox(watch::Sender<usize>);

impl Outbox {
    /// Standard input and output. A reply counts as an update too, which at worst makes room a line early.
    pub fn transport(&self) -> Stdio {
        let waiting = self.0.clone();
        Stdio::new().with_debug(move |_, direction| {
            if direction == LineDirection::Stdout {
                waiting.send_modify(|count| *count = count.saturating_sub(1));
            }
        })
    }

    pub fn note_queued(&self) {
        self.0.send_modify(|count| *count += 1);
    }

    /// For when the editor has gone, and nothing can be queued any more.
    pub fn clear(&self) {
        self.0.send_replace(0);
    }

    pub async fn room(&self) {
        self.0.subscribe().wait_for(|count| *count < MOST_WAITING).await.expect("this is a sender");
    }
}
