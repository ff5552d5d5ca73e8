//! The names of things within one task.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// A number that is written with a prefix, such as `job-1`.
macro_rules! numbered {
    ($name:ident, $prefix:literal) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema,
        )]
        #[schemars(with = "String", inline)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }

        impl FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                let number = text.strip_prefix($prefix).and_then(|number| number.parse().ok());
                number.map(Self).ok_or_else(|| format!("{text:?} is not a name like {}1", $prefix))
            }
        }
    };
}

numbered!(CallId, "call-");
numbered!(JobId, "job-");
numbered!(TimerId, "timer-");
numbered!(QuestionId, "q-");

// Names a piece of background work. A doc comment would go into every request, with the tools' schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String", inline)]
pub enum Handle {
    Call(CallId),
    Job(JobId),
    Timer(TimerId),
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(id) => id.fmt(f),
            Self::Job(id) => id.fmt(f),
            Self::Timer(id) => id.fmt(f),
        }
    }
}

impl FromStr for Handle {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        (text.parse().map(Self::Call))
            .or_else(|_| text.parse().map(Self::Job))
            .or_else(|_| text.parse().map(Self::Timer))
            .map_err(|_| format!("{text:?} is not a handle like job-1, call-1 or timer-1"))
    }
}

/// A place in the task's one order of arrivals. It also names an attempt, so that a late result
/// of an earlier one finds nobody waiting for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct DialogId(Arc<str>);

impl DialogId {
    pub fn main() -> Self {
        "main".into()
    }

    pub fn is_main(&self) -> bool {
        self.as_str() == "main"
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for DialogId {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for DialogId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
