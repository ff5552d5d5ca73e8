//! Writes `layout.ld`, from the functions that a release binary calls in scripted runs. `docs/performance.md` says how.
#![cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]

mod patterns;
mod runs;
mod symbols;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod trace;

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn main() -> anyhow::Result<()> {
    anyhow::bail!("only x86-64 Linux has a layout")
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn main() -> anyhow::Result<()> {
    use anyhow::Context;

    let binary = std::env::args_os().nth(1).context("name a release binary that has its symbols")?;
    let functions = symbols::functions(binary.as_ref())?;
    let tracer = trace::Tracer::new(binary.as_ref(), &functions)?;
    let mut keeper = Vec::new();
    let mut groups = Vec::new();
    for run in runs::all()? {
        let called = tracer.trace(&mut run.command(tracer.program())?)?;
        keeper.extend(called.by_keepers);
        groups.push((run.name, called.by_runtime));
    }
    groups.insert(0, ("keeper", keeper));
    Ok(std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/layout.ld"), patterns::script(&functions, &groups))?)
}
