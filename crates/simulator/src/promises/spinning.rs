//! A model that goes round in circles is stopped long before any budget.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{Cause, DialogId, Event, Input, Record, Source};

use crate::Checked;
use crate::loops::{AGAIN, GIVES_UP};

/// Ten stale generations, and a few for what may come once more after a new course, an edit or a reply.
const MOST_REPEATS: u32 = 14;

#[derive(Default)]
struct Circle {
    repeats: u32,
    /// What the dialog has heard during its loop, without the numbers.
    heard: BTreeSet<String>,
}

impl Circle {
    fn hear(&mut self, text: &str) {
        let has_mark = text.contains('«');
        if self.heard.insert(text.chars().filter(|char| has_mark || !char.is_ascii_digit()).collect()) {
            self.repeats = 0;
        }
    }
}

/// The dialogs whose latest answer was part of a loop.
#[derive(Default)]
pub struct Circles(BTreeMap<DialogId, Circle>);

impl Circles {
    pub fn input(&mut self, input: &Input) {
        if let Input::Request(_) = input {
            self.0.clear();
        }
    }

    pub fn record(&mut self, Record { dialog, event, .. }: &Record) -> Checked {
        if let Event::Answered { answer, .. } = event {
            if answer.text == AGAIN {
                let circle = self.0.entry(dialog.clone()).or_default();
                circle.repeats += 1;
                require!(
                    circle.repeats <= MOST_REPEATS,
                    "it spins: {} answers followed from nothing new",
                    circle.repeats
                );
            } else {
                self.0.remove(dialog);
            }
        }
        let Some(circle) = self.0.get_mut(dialog) else { return Ok(()) };
        match event {
            Event::GenerationStarted { causes, .. } if causes.iter().any(is_fresh) => circle.repeats = 0,
            Event::CallSettled { text, .. } if text != GIVES_UP => circle.repeats = 0,
            Event::ToolFinished { tool, output, .. } => circle.hear(&format!("{tool}: {}", output.text)),
            Event::RoundEnded { detail, .. } => circle.hear(detail),
            Event::Told(told) => {
                for (source, words) in told.pieces() {
                    if matches!(source, Source::Job { .. } | Source::Result { .. }) {
                        circle.hear(words);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_fresh(cause: &Cause) -> bool {
    matches!(
        cause,
        Cause::Person
            | Cause::Prompt
            | Cause::Assignment { .. }
            | Cause::Question { .. }
            | Cause::Overdue { .. }
            | Cause::LongRunning { .. }
            | Cause::Diligence
    )
}
