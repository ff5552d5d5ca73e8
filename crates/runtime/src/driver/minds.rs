//! Each dialog's current course, held ready to send. It is read from the store once and then only appended to.

use std::collections::HashMap;
use std::sync::Arc;

use baton_kernel::{DialogFacts, DialogId, Event, Record};
use baton_models::Conversation;

use super::Driver;
use crate::Result;
use crate::error::InTask;
use crate::team::instructions::Delivered;

pub struct Mind {
    pub conversation: Conversation,
    /// The version of each file that the dialog last saw.
    pub seen: Arc<HashMap<String, String>>,
    pub instructions: Delivered,
}

impl Mind {
    fn take_in(&mut self, event: &Event) {
        if let Some(message) = event.message() {
            self.conversation.push(message);
        }
        if let Event::ToolFinished { output, .. } = event
            && let Some(file) = &output.saw
        {
            Arc::make_mut(&mut self.seen).insert(file.path.clone(), file.version.clone());
        }
    }
}

impl Driver {
    /// None for a dialog that has gone since its effect was asked for.
    pub(super) fn mind(&mut self, id: &DialogId) -> Result<Option<&Mind>> {
        let Some(DialogFacts { agent, role, course, .. }) = self.task.dialog(id) else { return Ok(None) };
        if !self.minds.contains_key(id) {
            let (system, tools) = self.team.brief(agent, role);
            let cache_key = format!("{}-{id}", self.id);
            let conversation = Conversation::new(self.models[agent].clone(), &system, &tools, &cache_key);
            let records = self.store.course(id, course).in_task(&self.id)?;
            let mut mind = Mind { conversation, seen: Arc::default(), instructions: Delivered::in_course(&records) };
            records.iter().for_each(|record| mind.take_in(&record.event));
            self.minds.insert(id.clone(), mind);
        }
        Ok(self.minds.get(id))
    }

    pub(super) fn remember(&mut self, Record { dialog, event, .. }: &Record) {
        match event {
            Event::DialogClosed | Event::CourseStarted { .. } => drop(self.minds.remove(dialog)),
            _ => self.minds.get_mut(dialog).into_iter().for_each(|mind| mind.take_in(event)),
        }
    }
}
