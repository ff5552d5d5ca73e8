//! Each dialog's current course, held ready to send. It is read from the store once and then only appended to.

use std::sync::Arc;

use baton_kernel::{DialogFacts, DialogId, Event, Record, Span};
use baton_models::Conversation;
use baton_workspace::Seen;

use super::Driver;
use crate::Result;
use crate::error::InTask;
use crate::team::instructions::Delivered;

pub struct Course {
    pub conversation: Conversation,
    /// The version of each file that the dialog last saw.
    pub seen: Arc<Seen>,
    pub instructions: Delivered,
}

impl Course {
    fn take_in(&mut self, Record { event, at, .. }: &Record, workspace: &str) {
        if let Some(message) = event.message() {
            self.conversation.push(message);
        }
        if *event == Event::ImagesDropped {
            self.conversation.drop_images();
        }
        if let Event::ToolFinished { output, .. } = event
            && let Some(file) = &output.saw
        {
            Arc::make_mut(&mut self.seen).add(file);
        }
        if let Event::PutBack { paths } = event {
            // A record's time is cut to the millisecond.
            let at = (*at + Span(1)).into();
            for path in paths {
                Arc::make_mut(&mut self.seen).note_put_back(format!("{workspace}/{path}"), at);
            }
        }
    }
}

impl Driver {
    /// None for a dialog that has gone since its effect was asked for.
    pub(super) fn course(&mut self, id: &DialogId) -> Result<Option<&Course>> {
        let Some(DialogFacts { agent, role, course: number, .. }) = self.task.dialog(id) else { return Ok(None) };
        if !self.courses.contains_key(id) {
            let (system, tools) = self.team.brief(agent, role);
            let cache_key = format!("{}-{id}", self.id);
            let model = self.models()?.by_agent[agent].clone();
            let conversation = Conversation::new(model, &system, &tools, &cache_key);
            let records = self.store.course(id, number).in_task(&self.id)?;
            let mut course =
                Course { conversation, seen: Arc::default(), instructions: Delivered::in_course(&records) };
            for record in &records {
                course.take_in(record, &self.task.surroundings().workspace);
            }
            self.courses.insert(id.clone(), course);
        }
        Ok(self.courses.get(id))
    }

    pub(super) fn remember(&mut self, record @ Record { dialog, event, .. }: &Record) {
        if matches!(event, Event::DialogClosed | Event::CourseStarted { .. }) {
            self.courses.remove(dialog);
        } else if let Some(course) = self.courses.get_mut(dialog) {
            course.take_in(record, &self.task.surroundings().workspace);
        }
    }
}
