//! Writes `layout.ld`, from the functions that a release binary calls in scripted runs. `docs/performance.md` says how.
#![cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]

mod patterns;
mod runs;
mod symbols;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod trace;

use anyhow::Result;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn main() -> Result<()> {
    use anyhow::Context;
    use std::path::PathBuf;

    let binary = PathBuf::from(std::env::args_os().nth(1).context("name a release binary that has its symbols")?);
    let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").context("start this with `cargo run`")?);
    let functions = symbols::functions(&binary)?;
    let tracer = trace::Tracer::new(&binary, &functions)?;
    let mut groups = vec![("keeper", Vec::new())];
    for run in runs::all()? {
        let called = tracer.trace(&mut run.command(tracer.program())?)?;
        run.check()?;
        groups[0].1.extend(called.by_keepers);
        groups.push((run.name, called.by_runtime));
    }
    Ok(std::fs::write(package.join("layout.ld"), patterns::script(&functions, &groups))?)
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn main() -> Result<()> {
    anyhow::bail!("only x86-64 Linux has a layout")
}
