//! Cases as users and strangers write them.

use std::io::{Cursor, Write};

use zip::write::{SimpleFileOptions, ZipWriter};

use super::{TEST, add_case, scripted};
use crate::support::checkout;

type Zip = ZipWriter<Cursor<Vec<u8>>>;

fn zipped(files: &[(&str, &str)], more: impl FnOnce(&mut Zip)) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    more(&mut zip);
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_mistake_shows_its_line_and_runs_nothing() {
    let folder = scripted("touch \"$HOME/ran\"");
    for (spec, line, remedy) in [
        ("[[step]]\nrun = 'apply'\nexpect.ouput = 'a'", ":3:", "did you mean `output`?"),
        ("\n[[step]]\nrun = \"aply\"", ":3:", "did you mean `apply`?"),
        ("\nfaults = [\"trottle\"]", ":2:", "did you mean `throttle`?"),
        ("cassette = \"gone.json\"", ":1:", "correct the path"),
        ("time_limit = \"soon\"", ":1:", "such as 500ms"),
        ("patience = \"0s\"", ":1:", "longer than 0s"),
        ("[[step]]\nrun = 'plan'\nexpect_on.\"4.1.0\".status = 1", ":3:", "add it to `versions`"),
    ] {
        add_case(&folder, "case", spec);
        folder
            .sh(&format!("{TEST} case"))
            .exited(125)
            .said(&format!("case/case.toml{line}"))
            .said(remedy);
    }
    folder.sh(&format!("{TEST} nowhere")).exited(125).said("cannot open nowhere");
    assert!(!folder.path("../home/ran").exists());
}

#[test]
fn a_case_saved_on_windows_is_the_same_case() {
    let folder = scripted("echo made; exit 3");
    let text = "\u{feff}folder = 'Sub\\module'\r\n[[step]]\r\nrun = 'apply'\r\nexpect = { status = 3, output = 'made' }\r\n";
    folder.write(
        "case/Case.TOML",
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    folder.write("case/Sub/module/main.tf", "");
    folder.sh(&format!("{TEST} case")).succeeded();
}

#[test]
fn every_case_in_the_manual_is_valid() {
    let manual = std::fs::read_to_string(checkout("docs/cases.md")).unwrap();
    let examples: Vec<_> =
        manual.split("```toml\n").skip(1).filter_map(|it| it.split("```").next()).collect();
    assert!(examples.len() > 1);
    for example in examples {
        let folder = scripted("");
        add_case(&folder, "case", example);
        armtape::case::Case::load(&folder.path("case")).unwrap();
    }
}

#[test]
fn a_zip_shows_what_it_would_run_and_needs_consent() {
    let folder = scripted("touch \"$HOME/ran\"; ls -A .terraform | grep providers && exit 1; true");
    let configuration = "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = \"make tea\" }\n}";
    let files =
        [("bug/main.tf", configuration), ("bug/.terraform/providers/a", ""), ("__MACOSX/bug", "")];
    folder.write("bug.zip", zipped(&files, |_| {}));
    (folder.sh(&format!("echo y | {TEST} bug.zip")).exited(125))
        .said("terraform apply")
        .said("a local-exec provisioner in terraform_data.a: make tea")
        .said("add --trust");
    assert!(!folder.path("../home/ran").exists());
    folder.sh(&format!("{TEST} bug.zip --trust")).succeeded();
    assert!(folder.path("../home/ran").exists());
}

#[test]
fn a_zip_cannot_reach_outside_its_folder_or_be_huge() {
    let folder = scripted("");
    let options = SimpleFileOptions::default();
    let with = |name: &str, text: &str| zipped(&[("main.tf", ""), (name, text)], |_| {});
    let many = |zip: &mut Zip| {
        (0..5001).for_each(|it| zip.add_directory(it.to_string(), options).unwrap())
    };
    let mut huge = with("big", "x");
    let declared = memchr::memmem::rfind(&huge, b"PK\x01\x02").unwrap() + 24;
    huge[declared..declared + 4].copy_from_slice(&(300u32 << 20).to_le_bytes());
    for (zip, refusal) in [
        (with("../escaped", ""), "would lie outside"),
        (with("..\\escaped", ""), "would lie outside"),
        (with(folder.path("escaped").to_str().unwrap(), ""), "would lie outside"),
        (zipped(&[], |zip| zip.add_symlink("main.tf", "../a", options).unwrap()), "is a link"),
        (with("case.toml", "cassette = '../a.json'"), "leads out of the zip"),
        (with("case.toml", "recording = '../a.json'"), "leads out of the zip"),
        (zipped(&[], many), "more than 5000 files"),
        (huge, "more than 256 MiB"),
        (b"not a zip".to_vec(), "cannot unpack"),
    ] {
        folder.write("bug.zip", zip);
        folder.sh(&format!("TMPDIR=$PWD {TEST} bug.zip --trust")).exited(125).said(refusal);
        assert_eq!(folder.sh("ls").stdout, "bug.zip\nterraform\n");
    }
    folder.write("bug.zip", with("a.tf", "module \"a\" { source = \"../\" }"));
    folder
        .sh(&format!("TMPDIR=$PWD {TEST} bug.zip --trust"))
        .exited(125)
        .said("reaches outside the zip");
}
