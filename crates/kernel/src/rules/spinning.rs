//! Never spinning. A generation is *stale* if it follows from nothing that is new to its dialog.
//!
//! ```text
//! fresh ──stale ×5──► warned ──stale ×10──► not opened: main blocks, and a callee fails
//!   ▲────── news, or a timer of a minute or more ──┘
//! ```
//!
//! News is a person's message, an assignment, or a result that the dialog has not lately had for that
//! same call. Bookkeeping never is. The count runs across turns, rounds and courses.
//!
//! After a new course, a new edit or a new reply, each earlier result may come once more without being counted.

use baton_transcript::{ToolCall, ToolOutput};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use crate::state::{BlockCause, Novelty};
use crate::tools::is_edit;
use crate::{DialogId, EXTERNAL_TOOL_PREFIX, Piece, Span, Task, likeness, wording};

const WARNING_AT: u32 = 5;
const LIMIT: u32 = 10;
/// How many results back "lately" reaches.
const REMEMBERED: usize = 128;
const SHOWN_CYCLE: usize = 6;
/// From this length on, a timer means watching something outside.
const WATCH: Span = Span::minutes(1);
const LONGEST_WATCH: Span = Span::minutes(60);

const BOOKKEEPING: [&str; 6] = ["checklist", "taskdoc", "new_course", "goal_verify", "sleep", "ask_human"];

impl Task {
    pub(crate) fn note_news(&mut self, id: &DialogId) {
        let novelty = &mut self.dialogs[id].novelty;
        novelty.is_next_fresh = true;
        novelty.stale = 0;
        novelty.cycle.clear();
        novelty.course_had_news = true;
        novelty.last_watch = None;
    }

    pub(crate) fn note_tool_result(&mut self, id: &DialogId, call: &ToolCall, output: &ToolOutput) {
        let is_bookkeeping = BOOKKEEPING.contains(&call.name.as_str());
        if is_bookkeeping || !self.take_in_result(id, self.hash_tool_result(id, call, output)) {
            self.note_in_cycle(id, call.summary());
        } else if is_edit(call) && !output.is_error {
            self.excuse_earlier_results(id);
        }
    }

    /// The result of a job, a callee or a verification. `call` is what was asked for. True if it is news.
    pub(crate) fn note_result(&mut self, id: &DialogId, call: &str, result: &str) -> bool {
        let is_news = self.take_in_result(id, self.hash_result(call, result));
        if !is_news {
            self.note_in_cycle(id, wording::result_of(call));
        }
        is_news
    }

    pub(crate) fn note_reply(&mut self, id: &DialogId, request: &str, reply: &str) {
        if self.note_result(id, request, reply) {
            self.excuse_earlier_results(id);
        }
    }

    fn hash_result(&self, call: &str, result: &str) -> u32 {
        let agents: Vec<&str> = self.settings.agents.keys().map(String::as_str).collect();
        likeness::hash(call, result, &agents, self.now)
    }

    /// Other arguments make another call only if it ran: a refusal teaches the same, whatever was refused.
    fn hash_tool_result(&self, id: &DialogId, call: &ToolCall, output: &ToolOutput) -> u32 {
        let name = call.name.as_str();
        let Ok(mut arguments) = serde_json::from_str::<Map<String, Value>>(&call.arguments) else {
            // The refusal of broken arguments says where they break, which varies with them.
            return self.hash_result(name, if output.is_error { "" } else { &output.text });
        };
        // The error of any other tool is a refusal. A command that fails has an ordinary result.
        let can_run_and_fail = matches!(name, "read" | "search") || name.starts_with(EXTERNAL_TOOL_PREFIX);
        if output.is_error && !(can_run_and_fail && self.has_tool(id, name)) {
            arguments.retain(|key, _| is_edit(call) && key == "path");
        }
        arguments.remove("timeout_s");
        arguments.sort_keys();
        let mut hash = self.hash_result(&format!("{name} {}", Value::Object(arguments)), &output.text);
        for image in &output.images {
            hash = hash.wrapping_add(xxh3_64(image.base64.as_bytes()) as u32);
        }
        hash
    }

    /// True if it is news.
    fn take_in_result(&mut self, id: &DialogId, hash: u32) -> bool {
        let novelty = &mut self.dialogs[id].novelty;
        let place = novelty.recent.iter().position(|known| *known == hash);
        let dropped = place.or((novelty.recent.len() == REMEMBERED).then_some(0));
        if let Some(dropped) = dropped {
            novelty.recent.remove(dropped);
        }
        novelty.recent.push(hash);
        if dropped.is_some_and(|dropped| dropped < novelty.excused) {
            novelty.excused -= 1;
            novelty.is_next_fresh = true;
        }
        if place.is_none() {
            self.note_news(id);
        }
        place.is_none()
    }

    fn note_in_cycle(&mut self, id: &DialogId, call: String) {
        let cycle = &mut self.dialogs[id].novelty.cycle;
        if cycle.len() < SHOWN_CYCLE && !cycle.contains(&call) {
            cycle.push(call);
        }
    }

    /// The latest result may have changed any of those before it, so checking them again is honest work.
    fn excuse_earlier_results(&mut self, id: &DialogId) {
        let novelty = &mut self.dialogs[id].novelty;
        novelty.excused = novelty.recent.len() - 1;
    }

    /// A new course may read again what it has lost, but one that learned nothing earns no second reading.
    pub(crate) fn excuse_rereading(&mut self, id: &DialogId) {
        let novelty = &mut self.dialogs[id].novelty;
        novelty.excused = if std::mem::take(&mut novelty.course_had_news) { novelty.recent.len() } else { 0 };
    }

    /// The next generation is not counted, though nothing new has come.
    pub(crate) fn excuse_next_generation(&mut self, id: &DialogId) {
        self.dialogs[id].novelty.is_next_fresh = true;
    }

    /// A dialog that watches something and finds it unchanged looks less and less often.
    pub(crate) fn length_of_sleep(&self, id: &DialogId, asked: Span) -> Span {
        match self.dialogs[id].novelty.last_watch {
            Some(last) if asked >= WATCH => asked.max(Span(last.0 + last.0 / 2).min(LONGEST_WATCH).rounded()),
            _ => asked,
        }
    }

    pub(crate) fn note_slept(&mut self, id: &DialogId, length: Span) {
        if length >= WATCH {
            let novelty = &mut self.dialogs[id].novelty;
            novelty.is_next_fresh = true;
            novelty.stale = 0;
            novelty.last_watch = Some(length);
        }
    }

    /// A retry has been counted already.
    fn would_be_stale(&self, id: &DialogId) -> bool {
        let dialog = &self.dialogs[id];
        !dialog.novelty.is_next_fresh && !dialog.unanswered
    }

    pub(crate) fn is_spinning(&self, id: &DialogId) -> bool {
        self.would_be_stale(id) && self.dialogs[id].novelty.stale + 1 >= LIMIT
    }

    pub(crate) fn stop_spinning(&mut self, id: &DialogId) {
        let message = wording::spinning(id, &self.dialogs[id].novelty.cycle, LIMIT - 1);
        self.fail(id, BlockCause::NoProgress, message);
    }

    /// Counts the generation that is opening, and gives the warning when it is due.
    pub(crate) fn count_generation(&mut self, id: &DialogId) -> Option<Piece> {
        let is_stale = self.would_be_stale(id);
        let Novelty { is_next_fresh, stale, cycle, .. } = &mut self.dialogs[id].novelty;
        *is_next_fresh = false;
        *stale += u32::from(is_stale);
        (is_stale && *stale == WARNING_AT).then(|| wording::spin_warning(cycle, WARNING_AT, LIMIT))
    }
}
