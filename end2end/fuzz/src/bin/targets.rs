//! A cap's target and a call's tool. The input is three lines: a wide target, a narrow one and a tool.
#![no_main]

use capstan_rules::{Target, Tool};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.split('\n');
    let [wide, narrow, name] = [(); 3].map(|()| lines.next().unwrap_or(text));
    let tool = Tool::parse(name).ok();
    if let Some(tool) = &tool {
        assert_eq!(Tool::parse(tool.as_str()).as_ref(), Ok(tool));
        assert!(Target::parse("*").unwrap().matches(tool));
        if let Ok(own) = Target::parse(name) {
            assert!(own.matches(tool), "a cap on {name:?} misses it");
        }
        for respelt in [name.to_ascii_uppercase(), format!(" {name}\t")] {
            assert_eq!(Tool::parse(&respelt).as_ref(), Ok(tool));
        }
    }
    let (Ok(wide), Ok(narrow)) = (Target::parse(wide), Target::parse(narrow)) else { return };
    assert_eq!(Target::parse(wide.as_str()).as_ref(), Ok(&wide));
    assert!(wide.covers(&wide));

    // Beside the given tool, those that the narrow target names, with its server and without.
    let filled = ["", "x", "_"].map(|filling| narrow.canonical().replace('*', filling));
    let named =
        filled.iter().flat_map(|name| [name.clone(), name.replacen('/', "_", 1), format!("s/{name}")]);
    for tool in named.filter_map(|name| Tool::parse(&name).ok()).chain(tool) {
        let escapes = wide.covers(&narrow) && narrow.matches(&tool) && !wide.matches(&tool);
        // A call with no server can be of any, so only calls that name one are promised.
        assert!(!escapes || !tool.canonical().contains('/'), "{wide} covers {narrow}, but misses {tool}");
    }
});
