//! `include_dir!` does not tell cargo what it has read.

fn main() {
    println!("cargo::rerun-if-changed=src/prelude");
}
