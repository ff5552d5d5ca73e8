//! A server's tools, as models are offered them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::schema::{self, Flaw};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub server: String,
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// The server's name for each argument that `schema` has under another.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub own_names: BTreeMap<String, String>,
}

impl Tool {
    /// A model's arguments, under the names that the server knows.
    pub(crate) fn own_arguments(&self, arguments: Map<String, Value>) -> Map<String, Value> {
        arguments.into_iter().map(|(name, value)| (self.own_names.get(&name).cloned().unwrap_or(name), value)).collect()
    }
}

/// What one server offers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub tools: Vec<Tool>,
    pub left_out: Vec<LeftOut>,
}

/// A tool that cannot be offered to a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOut {
    pub server: String,
    pub name: String,
    pub flaw: Flaw,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the tool {:?} of MCP server {} is left out: {}", self.name, self.server, self.flaw)
    }
}

impl Listing {
    /// Takes a tool as its server describes it.
    pub(crate) fn add(&mut self, tool: Tool) {
        let is_repeated = self.tools.iter().any(|earlier| earlier.name == tool.name);
        match if is_repeated { Err(Flaw::RepeatedName) } else { schema::rewrite(&tool.schema) } {
            Ok(rewritten) => self.tools.push(Tool { schema: rewritten.schema, own_names: rewritten.own_names, ..tool }),
            Err(flaw) => self.left_out.push(LeftOut { server: tool.server, name: tool.name, flaw }),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn listing(tools: Value) -> Listing {
        let mut listing = Listing::default();
        for tool in tools.as_array().unwrap() {
            let stored = json!({"server": "shed", "name": tool[0], "description": "", "schema": tool[1]});
            listing.add(serde_json::from_value(stored).unwrap());
        }
        listing
    }

    #[test]
    fn odd_argument_names_are_plain_for_the_model_and_unchanged_for_the_server() {
        let schema = json!({"properties": {"$filter": {}, "_filter": {}, "ids[]": {}}, "required": ["ids[]"]});
        let tool = listing(json!([["find", schema]])).tools.remove(0);
        assert_eq!(tool.schema["properties"], json!({"_filter_2": {}, "_filter": {}, "ids__": {}}));
        assert_eq!(tool.schema["required"], json!(["ids__"]));
        let arguments = serde_json::from_value(json!({"_filter_2": 1, "_filter": 2, "ids__": 3})).unwrap();
        assert_eq!(json!(tool.own_arguments(arguments)), json!({"$filter": 1, "_filter": 2, "ids[]": 3}));
    }

    #[test]
    fn a_flawed_tool_is_left_out_by_name_and_the_others_stay() {
        let listing = listing(json!([["a", {}], ["b", {"type": "array"}], ["a", {}], ["c", {}]]));
        assert_eq!(listing.tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>(), ["a", "c"]);
        let left_out: Vec<_> = listing.left_out.iter().map(|tool| (tool.name.as_str(), &tool.flaw)).collect();
        assert_eq!(left_out, [("b", &Flaw::NotAnObject), ("a", &Flaw::RepeatedName)]);
    }
}
