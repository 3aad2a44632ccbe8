//! `roomd test`.

use std::sync::Arc;

use testkit::{Setup, TestScript, Verdict};

use crate::cli::Test;
use crate::failure::{Failure, Result, print};
use crate::games::GameSource;
use crate::settings;

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

pub(super) fn run(args: &Test) -> Result {
    let settings = settings::load(&args.settings)?;
    let limits = settings.script_limits();
    let source = GameSource::find(args.game.as_deref().unwrap_or("."))?;
    let game = Arc::new(source.load(limits)?);
    let setup = Setup {
        game,
        config: settings.rooms(),
        seed: args.seed,
        crashes_everywhere: args.crash_everywhere,
    };

    let mut tally = Tally::default();
    let paths = source.test_paths()?;
    for path in &paths {
        let loaded = source.load_test(path, limits).and_then(|script| {
            let names = script.list().map_err(Failure::usage)?;
            Ok((script, names))
        });
        match loaded {
            Ok((script, names)) => run_file(&setup, path, &script, &names, args, &mut tally),
            Err(failure) => report(
                path,
                Verdict { failure: Some(failure.to_string()), console: Vec::new() },
                &mut tally,
            ),
        }
    }

    let Tally { passed, failed } = tally;
    if passed + failed == 0 {
        return Err(Failure::usage(match (&args.name, paths.is_empty()) {
            (_, true) => format!("{} has no *.test.js or *.test.ts", source.name()),
            (Some(name), false) => format!("no test has `{name}` in its name"),
            (None, false) => "no test file calls `test` from \"roomd:test\"".into(),
        }));
    }
    print(format_args!("\n{passed} passed, {failed} failed"));
    if failed > 0 {
        Err(Failure::failed(format!("{failed} of {} tests failed", passed + failed)))
    } else {
        Ok(())
    }
}

fn run_file(
    setup: &Setup,
    path: &str,
    script: &TestScript,
    names: &[String],
    args: &Test,
    tally: &mut Tally,
) {
    for (index, name) in names.iter().enumerate() {
        if args.name.as_ref().is_none_or(|part| name.contains(part)) {
            report(&format!("{path}: {name}"), testkit::run_test(setup, script, index), tally);
        }
    }
}

fn report(title: &str, Verdict { failure, console }: Verdict, tally: &mut Tally) {
    let Some(failure) = failure else {
        tally.passed += 1;
        return print(format_args!("ok    {title}"));
    };
    tally.failed += 1;
    print(format_args!("FAIL  {title}"));
    failure.lines().for_each(|line| print(format_args!("      {line}")));
    console.iter().for_each(|line| print(format_args!("      | {line}")));
}
