//! The answers that are streaming.

use std::collections::BTreeMap;

use baton_kernel::{DialogId, Event, Record};

/// A dialog has a draft only if its generation was seen to start, so a draft is always the start of its answer.
#[derive(Debug, Default)]
pub struct Drafts(BTreeMap<DialogId, Draft>);

#[derive(Debug)]
pub struct Draft {
    /// The `seq` of the event that opened the generation.
    pub started: u64,
    pub text: String,
}

impl Drafts {
    /// Gives the draft that the event ends, if it ends one.
    pub fn note(&mut self, record: &Record) -> Option<Draft> {
        match record.event {
            Event::GenerationStarted { .. } => {
                self.0.insert(record.dialog.clone(), Draft { started: record.seq, text: String::new() });
                None
            }
            Event::Answered { .. } | Event::GenerationFailed { .. } => self.0.remove(&record.dialog),
            _ => None,
        }
    }

    /// Gives the draft with the piece added, or none if its start was missed.
    pub fn append(&mut self, dialog: &DialogId, piece: &str) -> Option<&Draft> {
        let draft = self.0.get_mut(dialog)?;
        draft.text.push_str(piece);
        Some(draft)
    }

    pub fn get(&self, dialog: &DialogId) -> Option<&Draft> {
        self.0.get(dialog)
    }

    /// For when pieces may have been missed.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Draft {
    /// What the stored answer adds. None if nothing has streamed, or if the answer does not start with it.
    pub fn rest_of<'a>(&self, answer: &'a str) -> Option<&'a str> {
        answer.strip_prefix(&self.text).filter(|_| !self.text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use baton_kernel::Time;

    use super::*;

    #[test]
    fn a_draft_lasts_from_the_start_of_its_generation_to_the_end() {
        let (mut drafts, main) = (Drafts::default(), DialogId::main());
        let record = |seq, event| Record { seq, at: Time(0), dialog: DialogId::main(), course: 1, event };
        assert!(drafts.append(&main, "too late").is_none());
        drafts.note(&record(7, Event::GenerationStarted { number: 1, causes: Vec::new() }));
        drafts.append(&main, "Pears ");
        assert_eq!(drafts.append(&main, "and").unwrap().started, 7);

        let failure = Event::GenerationFailed { message: String::new(), retry_at: None };
        let ended = drafts.note(&record(8, failure)).unwrap();
        assert_eq!(ended.rest_of("Pears and figs"), Some(" figs"));
        assert_eq!(ended.rest_of("Plums"), None);
        assert!(drafts.get(&main).is_none());
    }
}
