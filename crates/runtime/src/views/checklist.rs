//! The checklist as it stood at a point in the log, whose events carry only the items that changed.

use std::collections::HashMap;

use baton_kernel::{Event, Item, Status};

#[derive(Debug, Default)]
pub struct Checklist {
    items: Vec<Item>,
    places: HashMap<String, usize>,
    /// The goal's objective, while the goal is achieved.
    achieved: Option<String>,
}

impl Checklist {
    /// For following a task from its present state.
    pub fn of(status: &Status) -> Self {
        let mut checklist =
            Self { achieved: status.receipt().map(|receipt| receipt.objective.clone()), ..Self::default() };
        checklist.put(&status.taskdoc.checklist);
        checklist
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// True if the event changes the list.
    pub fn note(&mut self, event: &Event) -> bool {
        match event {
            Event::ChecklistChanged { items } => {
                self.put(items);
                true
            }
            Event::Achieved { receipt } => {
                self.achieved = Some(receipt.objective.clone());
                false
            }
            Event::GoalSet { goal } => {
                let Some(achieved) = self.achieved.take() else { return false };
                let is_same_goal = goal.as_ref().is_some_and(|goal| goal.objective == achieved);
                if is_same_goal || self.items.is_empty() {
                    return false;
                }
                *self = Self::default();
                true
            }
            _ => false,
        }
    }

    fn put(&mut self, items: &[Item]) {
        for item in items {
            if let Some(place) = self.places.get(&item.id) {
                self.items[*place] = item.clone();
            } else {
                self.places.insert(item.id.clone(), self.items.len());
                self.items.push(item.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use baton_kernel::{GoalSpec, ItemStatus};

    use super::*;

    fn item(id: &str, status: ItemStatus) -> Item {
        Item { id: id.into(), status, text: id.into(), note: None }
    }

    fn goal_set(objective: &str) -> Event {
        let spec = GoalSpec { objective: objective.into(), review: true, ..GoalSpec::default() };
        Event::GoalSet { goal: Some(spec) }
    }

    #[test]
    fn an_item_keeps_its_place_and_leaves_the_others() {
        let mut checklist = Checklist::default();
        let items = vec![item("dig", ItemStatus::Open), item("plant", ItemStatus::Open)];
        checklist.note(&Event::ChecklistChanged { items });
        checklist.note(&Event::ChecklistChanged { items: vec![item("dig", ItemStatus::Done)] });
        assert_eq!(checklist.items(), [item("dig", ItemStatus::Done), item("plant", ItemStatus::Open)]);
    }

    #[test]
    fn only_going_on_from_an_achieved_goal_empties_the_list() {
        let is_emptied = |achieved: Option<&str>, event: Event| {
            let mut checklist = Checklist { achieved: achieved.map(String::from), ..Checklist::default() };
            checklist.put(&[item("dig", ItemStatus::Done)]);
            let has_changed = checklist.note(&event);
            assert_eq!(has_changed, checklist.items().is_empty());
            has_changed
        };
        assert!(is_emptied(Some("Pears"), goal_set("Figs")));
        assert!(is_emptied(Some("Pears"), Event::GoalSet { goal: None }));
        assert!(!is_emptied(Some("Pears"), goal_set("Pears")));
        assert!(!is_emptied(None, goal_set("Figs")));
    }
}
