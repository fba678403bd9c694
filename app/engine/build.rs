fn main() {
    // `migrate!` sees changes to the files it knows, but not a new one.
    println!("cargo::rerun-if-changed=../../migrations");
}
