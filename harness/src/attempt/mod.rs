//! `cudafault try`: builds any program, runs it as its author would, and says what failed where.

mod catalogue;
mod options;
mod outcome;
pub mod render;
mod report;
mod runner;
pub mod save;
mod subject;

use crate::build::{Builder, Cache, Program, Request};
use crate::case::Library;
use crate::error::{Error, Result};
use crate::gpu::Launcher;
use crate::run::Station;
use crate::run::options::GpuMode;
use crate::run::programs::Programs;
use crate::run::sanitize::Sanitizer;
use crate::run::source_lines::SourceLines;
use crate::suite::Suite;
use crate::{build, normalize};
use catalogue::Catalogue;
pub use options::Options;
use report::Outcome;
pub use report::{Attempt, Report};
use runner::Runner;
pub use subject::Subject;

/// Words of a failed build, and the flag that they ask for. People seldom post their command line.
const ASKED_FOR: [(&str, &str); 4] = [
    ("requires separate compilation mode", "-rdc=true"),
    ("Unresolved extern function", "-rdc=true"),
    ("requires --extended-lambda", "--extended-lambda"),
    ("flag '--expt-relaxed-constexpr' can be used", "--expt-relaxed-constexpr"),
];

/// Tries the program under each driver and toolkit, on each card, and hands over each attempt.
pub fn try_everywhere(
    subject: &Subject,
    options: &Options,
    finished: &mut dyn FnMut(Attempt),
) -> Result<()> {
    let cache = Cache::open()?;
    let stations = Station::all(&options.gpus, GpuMode::Auto, 1, &Launcher::default())?;
    let supported = Station::supported_cuda(&stations);
    let catalogue = Catalogue::new(Suite::embedded()?, subject);
    for programs in Programs::compiled(&options.toolkits, &cache, supported)? {
        for station in &stations {
            let mut attempt = Attempt::on(station, &programs);
            let filled = fill(&mut attempt, subject, options, station, &programs, &catalogue);
            // What a program did is worth showing even if the card then fails its health check.
            if filled.is_ok() || !attempt.outcomes.is_empty() {
                attempt.failed = attempt.has_failure();
                finished(attempt);
            }
            filled?;
        }
    }
    Ok(())
}

fn fill(
    attempt: &mut Attempt,
    subject: &Subject,
    options: &Options,
    station: &Station,
    programs: &Programs,
    catalogue: &Catalogue,
) -> Result<()> {
    let Programs::Compiled(builder) = programs else { unreachable!("`try` uses no bundle") };
    let sanitizer = sanitizer(options, station, programs)?;
    let arch = programs.arch(station.capability())?;
    let program = match build(builder, subject, options, &arch, &mut attempt.added_flags)? {
        Ok(program) => program,
        Err(diagnostics) => {
            attempt.cases = catalogue.for_build(&diagnostics);
            attempt.compile_error = Some(diagnostics);
            return Ok(());
        }
    };
    attempt.unobserved = [program.unobserved.clone(), subject.own_libraries()].concat();
    attempt.libraries = libraries(&program);
    let uses_opencl = attempt.libraries.contains(&Library::Opencl);
    if uses_opencl && options.save.is_some() {
        attempt.had_opencl_gpu = station.opencl_platforms()?.contains(&true);
    }
    let runner = Runner { subject, options, station, programs, uses_opencl };
    let lines = SourceLines::of(&program.path, &subject.folder, programs.root());
    for _ in 0..options.repeat {
        let execution = runner.run(&program.path)?;
        let outcome = Outcome::of(&execution, lines.as_ref());
        attempt.count(outcome);
        attempt.cases = catalogue.for_run(&attempt.outcomes[0]);
        runner.check_card_after(&execution)?;
        if execution.observation.timed_out {
            return Ok(());
        }
    }
    if let Some(sanitizer) = sanitizer {
        let sanitized = runner.sanitize(&program.path, &sanitizer)?;
        let matching = catalogue.for_findings(&sanitized.findings);
        if attempt.cases.is_empty() {
            attempt.cases = matching;
        }
        attempt.sanitizer = Some(sanitized);
    }
    Ok(())
}

fn sanitizer(
    options: &Options,
    station: &Station,
    programs: &Programs,
) -> Result<Option<Sanitizer>> {
    let Some(tool) = options.sanitize else { return Ok(None) };
    if let Some(cause) = station.why_no_card() {
        return Err(Error::machine(format!("--sanitize needs a GPU, and {cause}")));
    }
    let missing = "--sanitize needs compute-sanitizer, which is neither in the toolkit nor on PATH";
    let executable = programs.sanitizer().ok_or_else(|| Error::machine(missing))?;
    Ok(Some(Sanitizer { executable, tool }))
}

/// Builds again with each flag that the compiler asks for, and notes it in `added`.
fn build(
    builder: &Builder,
    subject: &Subject,
    options: &Options,
    arch: &str,
    added: &mut Vec<String>,
) -> build::Built {
    // The sanitizer then gives the kernel's line, and the generated code stays the same.
    let fits_ptx = subject.sources.iter().all(|it| build::libraries::survives_nvcc(it));
    let line_info = options.sanitize.filter(|_| fits_ptx).map(|_| "-lineinfo".to_string());
    loop {
        let flags: Vec<_> =
            subject.flags.iter().chain(&*added).chain(&line_info).cloned().collect();
        let (folder, sources) = (&subject.folder, &subject.sources);
        let request = Request { folder, sources, flags: &flags, arch, expected_error: None };
        let diagnostics = match builder.build(&request)? {
            Ok(program) => return Ok(Ok(program)),
            Err(diagnostics) => diagnostics,
        };
        let errors = normalize::diagnostics(&diagnostics, &Default::default()).join("\n");
        let is_new = |flag: &str| !flags.iter().any(|given| given == flag);
        match ASKED_FOR.iter().find(|(words, flag)| errors.contains(words) && is_new(flag)) {
            Some((_, flag)) => added.push(flag.to_string()),
            None => return Ok(Err(diagnostics)),
        }
    }
}

/// The libraries that the program loads, which a saved case has to require.
fn libraries(program: &Program) -> Vec<Library> {
    let image = std::fs::read(&program.path).unwrap_or_default();
    let holds = |name: &str| memchr::memmem::find(&image, name.as_bytes()).is_some();
    let is_linked = |interface: &&build::libraries::Interface| {
        holds(&format!("\0lib{}.so", interface.link_name))
    };
    let linked = build::libraries::INTERFACES.iter().filter(is_linked);
    linked.filter_map(|interface| interface.library).collect()
}
