//! Why something was cut, skipped or called off. Each follows the word "because".

use crate::JobId;

pub const INTERRUPTED: &str = "a person interrupted you";
pub const STOPPED: &str = "a person stopped the task";
pub const RESUMED: &str = "a person resumed the task";
pub const CANCELLED: &str = "a person cancelled it";
pub const CHECK_CANCELLED: &str = "a person cancelled a check";
pub const MESSAGE_CAME_FIRST: &str = "a person's message came first";
pub const FILES_RESTORED: &str = "a person put files back";
pub const PROTECTED_ACCEPTED: &str = "a person accepted the protected files as they are";
pub const GOAL_CHANGED: &str = "the goal was changed";
pub const GOAL_REOPENED: &str = "the goal was reopened";
pub const ANOTHER_RECHECK: &str = "another recheck began";
pub const MOVED: &str = "the task moved to another machine";
pub const FORKED: &str = "the task was forked";
pub const LEFT_WITH_ORIGINAL: &str = "this task is a fork, and the command stayed with the original";
pub const ASSIGNMENT_CALLED_OFF: &str = "the assignment was called off";
pub const ASSIGNMENT_ENDED: &str = "your reply had ended the assignment";
pub const REVIEW_ENDED: &str = "the review was over";

pub fn still_running(handle: JobId) -> String {
    format!("{handle} before it had not finished")
}
