//! The task's shared page, which main writes and everybody reads.
//!
//! ```text
//! open ◄──► done ◄──► dropped, with a reason ◄──► open
//! ```
//!
//! A checklist item moves freely between these, and is never deleted or reworded.

use std::collections::BTreeMap;

use super::steps::{Acted, Done};
use crate::sizes::{usable, within};
use crate::tools::{Checklist, ItemChange, Section, WriteTaskdoc};
use crate::{DialogId, Event, Item, ItemStatus, Piece, Task, Taskdoc, wording};

/// The page goes into every assignment, so it must stay short.
const SECTION_BYTES: usize = 16_000;
const ITEM_BYTES: usize = 1000;
const MOST_ITEMS: usize = 1000;

impl Task {
    pub(crate) fn write_taskdoc(&mut self, WriteTaskdoc { section, text }: WriteTaskdoc) -> Acted {
        within("`text`", &text, SECTION_BYTES)?;
        match section {
            Section::Constraints => self.taskdoc.constraints = text,
            Section::Progress => self.taskdoc.progress = text,
        }
        Ok(Done::Noted(wording::SECTION_REPLACED.into()))
    }

    pub(crate) fn change_checklist(&mut self, Checklist { items: changes }: Checklist) -> Acted {
        if changes.is_empty() {
            let items: Vec<&Item> = self.items().collect();
            return Ok(Done::Result(wording::checklist(&items, ItemStatus::Open, SECTION_BYTES)));
        }
        let changed = self.items_after(changes).map_err(wording::checklist_unchanged)?;
        self.announce(Event::ChecklistChanged { items: changed.values().cloned().collect() });
        for (place, item) in changed {
            let was_open = self.checklist.get(&place).is_none_or(|old| old.status == ItemStatus::Open);
            if was_open && item.status != ItemStatus::Open {
                self.note_action(&DialogId::main());
            }
            self.checklist.insert(place, item);
        }
        Ok(Done::Noted(wording::items_open(self.open_items().count(), self.checklist.len())))
    }

    /// The items that the changes would add or alter, by their place in the list.
    fn items_after(&self, changes: Vec<ItemChange>) -> Result<BTreeMap<usize, Item>, String> {
        let mut changed: BTreeMap<usize, Item> = BTreeMap::new();
        let mut length = self.checklist.len();
        for change in changes {
            let pending = changed.iter().find(|(_, item)| item.id == change.id);
            let old = pending.or(self.checklist.of(&change.id).next()).map(|(place, item)| (*place, item));
            let place = old.map_or(length, |(place, _)| place);
            length = length.max(place + 1);
            if length > MOST_ITEMS {
                return Err(wording::too_many_items(MOST_ITEMS));
            }
            let item = item_after(old.map(|(_, item)| item), change)?;
            changed.insert(place, item);
        }
        Ok(changed)
    }

    /// The next goal starts with the constraints only.
    pub(crate) fn clear_progress(&mut self) {
        self.taskdoc.progress.clear();
        for place in self.checklist.keys() {
            self.checklist.remove(&place);
        }
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &Item> {
        self.checklist.iter().map(|(_, item)| item)
    }

    pub(crate) fn open_items(&self) -> impl Iterator<Item = &Item> {
        self.items().filter(|item| item.status == ItemStatus::Open)
    }

    pub(crate) fn taskdoc(&self) -> Taskdoc {
        Taskdoc {
            constraints: self.taskdoc.constraints.clone(),
            progress: self.taskdoc.progress.clone(),
            checklist: self.items().cloned().collect(),
        }
    }

    /// Main has the objective and the checks from the person. Everybody else has them from this page.
    pub(crate) fn taskdoc_page(&self, id: &DialogId) -> Option<Piece> {
        let whole_task =
            if id.is_main() { String::new() } else { wording::whole_task(self.objective(), self.goal.as_ref()) };
        let items: Vec<&Item> = self.items().collect();
        let checklist = wording::checklist(&items, ItemStatus::Open, self.agent_of(id).context_bytes() / 10);
        wording::taskdoc(whole_task, &self.taskdoc, &checklist)
    }
}

fn item_after(old: Option<&Item>, ItemChange { id, status, text, note }: ItemChange) -> Result<Item, String> {
    usable("`id`", &id, 100)?;
    let [text, note] = [text, note].map(|words| words.filter(|words| !words.trim().is_empty()));
    for words in text.iter().chain(&note) {
        within(&format!("item {id}"), words, ITEM_BYTES)?;
    }
    if status == ItemStatus::Dropped && note.is_none() {
        return Err(wording::dropped_without_reason(&id));
    }
    let Some(old) = old else { return Ok(Item { text: text.unwrap_or_else(|| id.clone()), id, status, note }) };
    // Rewording an item would be a way to delete it.
    let reworded = text.filter(|text| *text != old.text).map(wording::reworded);
    Ok(Item { id, status, text: old.text.clone(), note: note.or(reworded).or(old.note.clone()) })
}
