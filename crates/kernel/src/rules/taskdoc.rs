//! The task's shared page, which main writes and everybody reads.

use super::steps::{Acted, Done, usable, within};
use crate::tools::{Checklist, ItemChange, Section, WriteTaskdoc};
use crate::{DialogId, Event, Item, ItemStatus, Task, wording};

/// The page goes into every assignment, so it must stay short.
const SECTION_BYTES: usize = 16_000;
const ITEM_BYTES: usize = 1000;
const MOST_ITEMS: usize = 1000;

impl Task {
    pub(crate) fn write_taskdoc(&mut self, WriteTaskdoc { section, text }: WriteTaskdoc) -> Acted {
        within("`text` is too long", &text, SECTION_BYTES)?;
        match section {
            Section::Constraints => self.taskdoc.constraints = text,
            Section::Progress => self.taskdoc.progress = text,
        }
        Ok(Done::Result("The section is replaced.".into()))
    }

    pub(crate) fn change_checklist(&mut self, Checklist { items: changes }: Checklist) -> Acted {
        let mut items = self.taskdoc.checklist.clone();
        let mut closed_any = false;
        for change in changes {
            closed_any |= apply_change(&mut items, change).map_err(|error| format!("Nothing changed: {error}"))?;
        }
        if closed_any {
            self.note_action(&DialogId::main());
        }
        self.announce(Event::ChecklistChanged { items: items.clone() });
        self.taskdoc.checklist = items;
        let (open, all) = (self.open_items().count(), self.taskdoc.checklist.len());
        Ok(Done::Result(format!("{open} of {all} items are open.")))
    }

    pub(crate) fn open_items(&self) -> impl Iterator<Item = &Item> {
        self.taskdoc.checklist.iter().filter(|item| item.status == ItemStatus::Open)
    }

    pub(crate) fn taskdoc_page(&self) -> String {
        wording::taskdoc(self.objective(), &self.taskdoc)
    }
}

/// True if the change closes an item.
fn apply_change(items: &mut Vec<Item>, ItemChange { id, status, text, note }: ItemChange) -> Result<bool, String> {
    usable("`id`", &id, 100)?;
    let [text, note] = [text, note].map(|words| words.filter(|words| !words.trim().is_empty()));
    for words in text.iter().chain(&note) {
        within(&format!("item {id} is too long"), words, ITEM_BYTES)?;
    }
    if status == ItemStatus::Dropped && note.is_none() {
        return Err(format!("item {id} can be dropped only with the reason in `note`."));
    }
    let Some(item) = items.iter_mut().find(|item| item.id == id) else {
        if items.len() == MOST_ITEMS {
            return Err(format!("a checklist holds at most {MOST_ITEMS} items."));
        }
        items.push(Item { text: text.unwrap_or_else(|| id.clone()), id, status, note });
        return Ok(status != ItemStatus::Open);
    };
    // Rewording an item would be a way to delete it.
    if let Some(text) = text.filter(|text| *text != item.text) {
        item.note = Some(format!("reworded: {text}"));
    }
    item.note = note.or(item.note.take());
    Ok(std::mem::replace(&mut item.status, status) == ItemStatus::Open && status != ItemStatus::Open)
}
