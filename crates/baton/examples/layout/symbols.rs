//! The functions of a binary.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

pub struct Function {
    /// Mangled, as in the name of its section.
    pub name: String,
    pub address: u64,
    pub bytes: u64,
}

pub fn functions(binary: &Path) -> Result<Vec<Function>> {
    let listing = Command::new("readelf").args(["--syms", "--wide", "--sym-base=10"]).arg(binary).output()?.stdout;
    let functions: Vec<_> = String::from_utf8(listing)?.lines().filter_map(parse).collect();
    ensure!(!functions.is_empty(), "{} has no symbols", binary.display());
    Ok(functions)
}

fn parse(line: &str) -> Option<Function> {
    let columns: Vec<_> = line.split_whitespace().collect();
    let [_, address, bytes, "FUNC", _, _, section, name] = columns[..] else { return None };
    let function =
        Function { name: name.into(), address: u64::from_str_radix(address, 16).ok()?, bytes: bytes.parse().ok()? };
    (section != "UND").then_some(function)
}
