//! The YAML of a limits file.
#![no_main]

#[path = "../../../../app/admin/src/limits_file/yaml/mod.rs"]
mod yaml;

use yaml::Yaml;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let most_lines = 2 + file.iter().filter(|byte| b"\r\n".contains(byte)).count();
    let is_in_file = |line| (1..=most_lines).contains(&line);
    let read = match Yaml::read(file) {
        Ok(read) => read,
        Err(mistake) => return assert!(mistake.line.is_some_and(is_in_file), "{mistake:?}"),
    };
    for mistake in &read.mistakes {
        assert!(mistake.line.is_some_and(is_in_file) && is_in_file(read.line_of(&mistake.field)));
    }
    // JSON is YAML, apart from characters that YAML wants escaped.
    let json = read.value.to_string();
    if read.mistakes.is_empty() && json.bytes().all(|byte| byte < 0x7f) {
        assert_eq!(Yaml::read(json.as_bytes()).map(|again| again.value), Ok(read.value));
    }
});
