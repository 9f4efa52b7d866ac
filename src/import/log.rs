//! Debug logs, read as a stream: lines, then records, then messages, then exchanges.

mod az;
mod azapi;
mod azurerm;
mod lines;
mod messages;
mod payload;
mod record;
#[cfg(test)]
mod tests;

use std::io::Read;

use self::az::Az;
use self::azapi::Azapi;
use self::azurerm::Azurerm;
use self::lines::Lines;
use self::messages::{End, Message, Messages, Reader};
use super::harvest::Harvest;
use super::{Format, unreadable};
use crate::error::{Error, Result};

pub fn read(source: impl Read, harvest: &mut Harvest) -> Result<Format> {
    let mut lines = Lines::new(source);
    let mut messages = Messages::default();
    let mut az = Az::default();
    let mut providers = Providers { azurerm: Azurerm::default(), azapi: Azapi::default(), harvest };
    while let Some((number, line)) = lines.next().map_err(|cause| unreadable(&cause))? {
        if !messages.take(number, line, &mut providers) {
            az.take(number, line, providers.harvest);
        }
    }
    let from_az = az.finish(providers.harvest);
    let from_terraform = messages.saw_records();
    messages.end_run(&mut providers);
    providers.azapi.finish(providers.harvest);
    if harvest.is_empty() {
        return Err(nothing_in(from_terraform));
    }
    if from_az && !from_terraform {
        return Ok(Format::AzLog);
    }
    // A message is known to be whole only when its provider logs the next one.
    harvest.sort_by_answer();
    Ok(Format::TerraformLog)
}

struct Providers<'a> {
    azurerm: Azurerm,
    azapi: Azapi,
    harvest: &'a mut Harvest,
}

impl Reader for Providers<'_> {
    fn wants(&self, first_line: &[u8]) -> bool {
        Azurerm::wants(first_line) || self.azapi.wants(first_line)
    }

    fn read(&mut self, message: &Message) {
        if Azurerm::wants(&message.text) {
            self.azurerm.read(message, self.harvest);
        } else {
            self.azapi.read(message, self.harvest);
        }
    }

    fn end_run(&mut self, end: End) {
        self.azurerm.finish(end, self.harvest);
    }
}

fn nothing_in(from_terraform: bool) -> Error {
    if from_terraform {
        return Error::new(
            "this Terraform log has no requests from azurerm or azapi",
            "make it again with TF_LOG=DEBUG, or record the run with `armtape record`",
        );
    }
    Error::new(
        "this is neither a debug log with HTTP traffic nor a recording of a known kind",
        "give a log made with TF_LOG=DEBUG or `az --debug`, or a vcrpy, go-vcr, test proxy, \
         SessionRecords or HAR file",
    )
}
