//! Following a task: its stored events, then live ones. A follower that falls behind reads the
//! store, so none can hold a task up.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use baton_kernel::{DialogId, Record};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::{self, error::RecvError};

use super::drafts::Drafts;
use crate::error::InTask;
use crate::home::socket::{JsonLines, follow_driver};
use crate::{Home, Result};

const PAGE_RECORDS: u32 = 500;
const LOOK_FOR_DRIVER: Duration = Duration::from_millis(150);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Update {
    Event(Arc<Record>),
    /// A piece of an answer that is streaming. The pieces that a follower gets are the start of the answer:
    /// one that joins late or falls behind gets the rest with the stored event.
    Text {
        dialog: DialogId,
        text: String,
    },
}

pub struct Feed {
    home: Home,
    id: String,
    /// The last event handed out or waiting in `backlog`.
    seq: u64,
    backlog: VecDeque<Record>,
    is_behind: bool,
    source: Option<Source>,
    outlasts_drivers: bool,
    /// The answers that have been followed from their first piece. The follower keeps their text.
    drafts: Drafts,
}

enum Source {
    Here(broadcast::Receiver<Update>),
    Elsewhere(JsonLines),
}

impl Home {
    /// The events after `seq`, and then all that happens, whoever drives the task. It never ends by itself.
    pub fn follow(&self, id: &str, seq: u64) -> Feed {
        Feed { outlasts_drivers: true, ..self.history(id, seq) }
    }

    /// The events after `seq` that are stored now.
    pub fn history(&self, id: &str, seq: u64) -> Feed {
        Feed {
            home: self.clone(),
            id: id.to_string(),
            seq,
            backlog: VecDeque::new(),
            is_behind: true,
            source: None,
            outlasts_drivers: false,
            drafts: Drafts::default(),
        }
    }
}

impl Feed {
    pub(crate) fn here(home: &Home, id: &str, seq: u64, updates: broadcast::Receiver<Update>) -> Self {
        Self { source: Some(Source::Here(updates)), is_behind: false, ..home.history(id, seq) }
    }

    /// Starts with the task's first event.
    #[must_use]
    pub fn rewound(self) -> Self {
        Self { seq: 0, backlog: VecDeque::new(), is_behind: true, ..self }
    }

    /// The `seq` to follow from after this feed has ended.
    pub fn position(&self) -> u64 {
        self.seq - self.backlog.len() as u64
    }

    /// The next update would have to be waited for.
    pub fn is_caught_up(&self) -> bool {
        let is_quiet = |source: &Source| !matches!(source, Source::Here(updates) if !updates.is_empty());
        self.backlog.is_empty() && !self.is_behind && self.source.as_ref().is_some_and(is_quiet)
    }

    /// The next event that is already stored.
    pub fn next_stored(&mut self) -> Result<Option<Record>> {
        if self.backlog.is_empty() && self.is_behind {
            self.drafts.clear();
            self.backlog = self.home.read(&self.id)?.records_after(self.seq, PAGE_RECORDS).in_task(&self.id)?.into();
            self.seq += self.backlog.len() as u64;
            self.is_behind = self.backlog.len() == PAGE_RECORDS as usize;
        }
        Ok(self.backlog.pop_front())
    }

    async fn find_driver(&mut self) -> Result<()> {
        let folder = self.home.existing(&self.id)?;
        if let Ok(line) = follow_driver(&folder).await {
            self.source = Some(Source::Elsewhere(line));
        } else {
            tokio::time::sleep(LOOK_FOR_DRIVER).await;
        }
        self.is_behind = true;
        Ok(())
    }

    /// Every event comes once and in order, also if a call is dropped halfway.
    pub async fn next(&mut self) -> Result<Option<Update>> {
        loop {
            if let Some(record) = self.next_stored()? {
                return Ok(Some(Update::Event(Arc::new(record))));
            }
            let received = match &mut self.source {
                None if self.outlasts_drivers => {
                    self.find_driver().await?;
                    continue;
                }
                None => return Ok(None),
                Some(Source::Here(updates)) => updates.recv().await,
                Some(Source::Elsewhere(line)) => line.receive().await.map_err(|_| RecvError::Closed),
            };
            match received {
                Ok(Update::Event(record)) if record.seq != self.seq + 1 => self.is_behind = record.seq > self.seq,
                Ok(Update::Event(record)) => {
                    self.seq += 1;
                    self.drafts.note(&record);
                    return Ok(Some(Update::Event(record)));
                }
                Ok(Update::Text { dialog, .. }) if self.drafts.get(&dialog).is_none() => {}
                Ok(text) => return Ok(Some(text)),
                Err(RecvError::Lagged(_)) => self.is_behind = true,
                Err(RecvError::Closed) => {
                    self.source = None;
                    self.is_behind = true;
                }
            }
        }
    }
}
