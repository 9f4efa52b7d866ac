//! Starts the proxy inside a Rust test. `cargo test --example in_a_test -- --ignored` runs it.

use std::process::Command;

use armtape::{Session, Settings};

fn main() -> armtape::Result<()> {
    println!("{:?}", statuses()?);
    Ok(())
}

/// The statuses that a client sees when it tries twice to create a resource group.
fn statuses() -> armtape::Result<[String; 2]> {
    let faults = armtape::preset("server-error:times=1")?;
    let session = Session::start(Settings { faults, ..Settings::emulate() })?;
    let subscription = session.environment().get("ARM_SUBSCRIPTION_ID").unwrap_or_default();
    let url = format!(
        "https://management.azure.com/subscriptions/{subscription}/resourceGroups/shop?api-version=2023-07-01"
    );

    let create = || {
        let mut curl = Command::new("curl");
        curl.args([
            "-sSi",
            "-XPUT",
            "--suppress-connect-headers",
            "--json",
            r#"{"location":"westeurope"}"#,
            &url,
        ]);
        let answer = session.output(&mut curl)?.stdout;
        armtape::Result::Ok(
            String::from_utf8_lossy(&answer).split(' ').nth(1).unwrap_or_default().to_owned(),
        )
    };
    Ok([create()?, create()?])
}

#[test]
#[ignore = "needs curl"]
fn the_first_write_fails_and_the_retry_succeeds() -> armtape::Result<()> {
    assert_eq!(statuses()?, ["500", "201"]);
    Ok(())
}
