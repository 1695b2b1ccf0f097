//! Reads a case file, and says where and why a bad one is bad.

use std::path::Path;

use super::{Case, CaseId, DriverChoice, ExpectedCall, RacyPart, Twin, USABLE};
use crate::sys::error::{Error, Result};
use crate::sys::{files, format, text};

pub const SIZE_LIMIT: u64 = 256 * files::KIB;

pub fn parse(id: CaseId, path: &Path, bytes: &[u8]) -> Result<Case> {
    let mut case: Case = format::parse_toml(path, bytes)?;
    format::check(path, case.format)?;
    case.id = id;
    if let Some(signal) = &mut case.expect.signal {
        *signal = signal.to_ascii_uppercase();
    }
    // Only a device fault gives such an error, so the safety rules hold whatever the key says.
    case.device_fault |=
        case.requires.gpu && case.expect.errors().iter().any(|status| status.is_sticky());
    let line_of = |key| format::line_of_key(&text::decode_lossy(bytes), key);
    let prose = [
        ("cause", &case.cause, "missing field `cause`"),
        ("fix", &case.fix, "missing field `fix`"),
    ];
    let is_missing = |(key, text, _): &(&'static str, &String, &str)| {
        text.is_empty() && !case.expect.is_healthy() && line_of(key).is_none()
    };
    let missing = prose.into_iter().find(is_missing).map(|(key, _, cause)| (key, cause));
    let Some((key, cause)) = contradiction(&case).or(missing) else { return Ok(case) };
    let line = line_of(key).unwrap_or(1);
    Err(Error::usage(format!("{}:{line}: {cause}", path.display())))
}

/// The first rule that the case breaks, with the path of the key to point at.
fn contradiction(case: &Case) -> Option<(&'static str, &'static str)> {
    let expect = &case.expect;
    let racy = |part| case.racy.contains(&part);
    let expects_exit = expect.exit_code.is_some() || expect.signal.is_some() || expect.wrong_result;
    let expects_racy =
        racy(RacyPart::Leaks) && !expect.leaks.is_empty() || racy(RacyPart::Exit) && expects_exit;
    let recipes = [case.recipe(Twin::Fault), case.recipe(Twin::Fixed)];
    let is_bad = |(name, value): (&String, &String)| {
        name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
    };
    let [bad_variable, bad_fixed_variable] =
        recipes.each_ref().map(|recipe| recipe.env.iter().any(is_bad));
    let [no_words, no_fixed_words] =
        recipes.each_ref().map(|recipe| recipe.command.as_ref().is_some_and(Vec::is_empty));
    let bad_name = "a variable's name is empty or holds `=`, or it holds a NUL";
    let is_usable = |call: &ExpectedCall| call.error.matches(USABLE, None);
    let is_command = case.command.is_some();
    let builds = expect.compile_error.is_some() || expect.sanitizer.is_some();
    let has_card =
        case.requires.gpu && recipes.iter().all(|recipe| recipe.driver == DriverChoice::Installed);
    let rules = [
        (case.title.trim().is_empty(), "title", "the title is empty"),
        (
            expect.is_empty() && !(case.is_guarded() && expect.guard.is_some()),
            "expect",
            "the case expects nothing; say under [expect] what goes wrong",
        ),
        (
            !(1..=super::LONGEST_TIMEOUT).contains(&case.timeout),
            "timeout",
            "the timeout must be 1 to 604800 seconds, a week",
        ),
        (
            case.tolerance.is_some_and(|tolerance| !tolerance.is_valid()),
            "tolerance",
            "a tolerance must be finite and not negative, and `relative` below 1",
        ),
        (
            case.thresholds.gpu_memory.is_some()
                && (case.card_memory.is_some() || !case.requires.gpu),
            "thresholds.gpu_memory",
            "GPU memory is measured only on a GPU, and not with `card_memory`",
        ),
        (
            case.sources.iter().any(|path| !files::stays_inside(path)),
            "sources",
            "a source must be a relative path inside the suite, without `..`",
        ),
        (
            case.stdin.iter().any(|path| !files::stays_inside(path)),
            "stdin",
            "the input must be a relative path inside the suite, without `..`",
        ),
        (bad_variable, "env", bad_name),
        (bad_fixed_variable, "fixed.env", bad_name),
        (no_words, "command", "the command is empty"),
        (no_fixed_words, "fixed.command", "the command is empty"),
        (
            is_command && (expect.needs_recorder() && !case.is_observed() || builds),
            "command",
            "a command is neither built nor observed: it can expect only exit_code, signal, \
             stdout and stderr, and with `observe = true` also calls, context, leaks and silence",
        ),
        (
            !is_command && case.fixed.command.is_some(),
            "fixed.command",
            "only a command case can have a fixed command",
        ),
        (
            (expect.silent || expect.wrong_result) && !expect.calls.is_empty(),
            "expect.calls",
            "a silent fault cannot also have a failing call",
        ),
        (
            expect.calls.iter().any(is_usable),
            "expect.calls.error",
            "\"usable\" describes a context, not a call",
        ),
        (
            !case.requires.gpu && (case.device_fault || case.card_memory.is_some()),
            "requires.gpu",
            "a device fault and `card_memory` both need a GPU",
        ),
        (
            !case.requires.python.iter().all(|name| is_top_level_module(name)),
            "requires.python",
            "a module goes by its top-level import name, such as `cupy`: no dot, hyphen or version",
        ),
        (case.is_guarded() && !has_card, "guard", "the guard needs a GPU and its installed driver"),
        (
            expect.guard.is_some() && !has_card,
            "expect.guard",
            "the guard needs a GPU and its installed driver",
        ),
        (
            expect.guard.as_ref().is_some_and(|text| text.trim().is_empty()),
            "expect.guard",
            "give words of what the guard finds, or \"nothing\"",
        ),
        (
            case.guard_seed != 0 && !case.is_guarded() && expect.guard.is_none(),
            "guard_seed",
            "a seed needs `guard`",
        ),
        (expects_racy, "racy", "the case expects something of a part that it calls racy"),
    ];
    rules.into_iter().find(|(broken, ..)| *broken).map(|(_, key, cause)| (key, cause))
}

/// Python cannot find a dotted name without importing its parent.
fn is_top_level_module(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "format = 1\ntitle = 't'\ncause = 'c'\nfix = 'f'\ndevice_fault = false\n";

    fn read(rest: &str) -> Result<Case> {
        parse(CaseId::default(), Path::new("a.toml"), format!("{HEAD}{rest}").as_bytes())
    }

    #[test]
    fn a_bad_case_is_reported_with_file_line_and_cause() {
        let call = |error: &str| format!("[[expect.calls]]\ncall = 'cudaFree'\nerror = {error}");
        let examples = [
            ("tmeout = 3".into(), "a.toml:6:", "unknown field `tmeout`"),
            ("[expect]\n".into(), "a.toml:6:", "expects nothing"),
            (String::new(), "a.toml:1:", "expects nothing"),
            ("card_memory = '6'".into(), "a.toml:6:", "not a size"),
            ("[requires]\ntoolkit = '13.0'".into(), "a.toml:7:", "not a range"),
            (call("'cudaErrorInvalidValu'"), "a.toml:8:", "did you mean `cudaErrorInvalidValue`"),
            (call("[]"), "a.toml:8:", "empty"),
            (call("'cudaSuccess'"), "a.toml:8:", "not an error"),
            ("sources = ['../x.cu']\nexpect.silent = true".into(), "a.toml:6:", "inside the suite"),
            ("command = ['x']\nexpect.silent = true".into(), "a.toml:6:", "nor observed"),
            ("clues = ['''\ngpu = 1''']\ncard_memory = '1 GiB'\nexpect.exit_code = 0\nrequires = { gpu = false }".into(), "a.toml:10:", "need a GPU"),
            ("env = {}\nexpect.exit_code = 0\n[fixed]\n'env' = { '' = '' }".into(), "a.toml:9:", "variable's name"),
            ("expect.exit_code = 1\nrequires.python = ['torch.cuda']".into(), "a.toml:7:", "import name"),
            ("expect.exit_code = 1\nrequires.python = ['']".into(), "a.toml:7:", "import name"),
            ("guard = 'both'".into(), "a.toml:6:", "true, false, \"end\" or \"start\""),
            ("guard = true\nrequires.gpu = false\nexpect.exit_code = 0".into(), "a.toml:6:", "needs a GPU"),
            ("guard = true\nexpect.guard = ''".into(), "a.toml:7:", "or \"nothing\""),
            ("expect.guard = 'nothing'".into(), "a.toml:6:", "expects nothing"),
            ("guard_seed = 7\nexpect.exit_code = 0".into(), "a.toml:6:", "needs `guard`"),
            ("racy = ['exit']\nexpect.exit_code = 1".into(), "a.toml:6:", "racy"),
        ];
        for (rest, place, cause) in examples {
            let message = read(&rest).unwrap_err().message;
            assert!(message.starts_with(place) && message.contains(cause), "{rest}: {message}");
        }
    }

    #[test]
    fn error_names_may_be_in_any_letter_case() {
        let case =
            read("expect.calls = [{ call = 'x', error = 'CudaErrorINVALIDvalue' }]").unwrap();
        assert_eq!(case.expect.calls[0].error.0, ["cudaErrorInvalidValue"]);
    }

    #[test]
    fn the_fixed_twin_replaces_only_the_keys_it_names() {
        let case = read("args = ['a']\nflags = ['-G']\nfixed.flags = []\nexpect.silent = true");
        let fixed = case.unwrap().recipe(Twin::Fixed);
        assert_eq!((fixed.args, fixed.flags), (vec!["a".to_string()], vec![]));
    }
}
