//! Any bytes either give a located error, or a module whose text is a fixed point in every style.

#![no_main]

use libfuzzer_sys::fuzz_target;
use padfold_core::error::Result;
use padfold_core::io::{Source, Watch};
use padfold_core::ir::Module;
use padfold_core::syntax::{self, Style};
use padfold_core::{dialects, rewrite};

fn read(bytes: &[u8]) -> Result<Module> {
    syntax::parse(&Source::from_bytes("input", bytes.to_vec()), &Watch::default())
}

fn write(module: &Module, style: Style) -> String {
    String::from_utf8_lossy(&syntax::print(module, style).to_vec().expect("it is in memory")).into()
}

fuzz_target!(|bytes: &[u8]| {
    let mut module = match read(bytes) {
        Ok(module) => module,
        Err(error) => return assert!(error.location.is_some(), "{error}"),
    };
    // Where an unknown op in custom form ends depends on the layout, which printing changes.
    let mut is_exact = true;
    module.op(module.top).walk(&mut |op| {
        is_exact &= !op.is_kept_as_text();
        true
    });
    for (generic, debuginfo) in [(false, false), (true, false), (false, true)] {
        let style = Style { generic, debuginfo };
        let text = write(&module, style);
        match read(text.as_bytes()) {
            Ok(again) if is_exact && !debuginfo => assert_eq!(write(&again, style), text),
            Err(error) if is_exact => panic!("{error} in\n{text}"),
            _ => {}
        }
    }
    rewrite::merge_equal_ops(&mut module);
    rewrite::remove_dead_code(&mut module);
    dialects::verify(&module, module.top).expect("clean-ups keep a module valid");
    write(&module, Style::default());
});
