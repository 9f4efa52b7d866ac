//! The HTML report: one file, with the cassette as data and a script that lays it out.

use askama::Template;
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indexmap::IndexSet;
use serde::Serialize;

use super::{Summary, WriteEntry, headers, is_trouble, label, readable};
use crate::arm::story::{Outline, brief};
use crate::arm::{ResourceId, Story};
use crate::cassette::Cassette;
use crate::exchange::{Body, Origin, Outcome};
use crate::har::milliseconds;
use crate::lint::{self, Finding};
use crate::text::{count, printable};

/// The report of the cassette that is called `name`.
pub fn page(name: &str, cassette: &Cassette, story: &Story) -> String {
    let outline = Outline::of(&cassette.exchanges, story);
    let summary = Summary::of(name, cassette);
    let data = Data::of(cassette, story, &outline);
    let facts = [summary.size(), count(story.operations.len(), "long-running operation")];
    let page = Page {
        name,
        provenance: summary.provenance(),
        facts: facts.into_iter().chain(summary.commands).collect(),
        // With no "<" in it, nothing can end the element that holds it.
        data: serde_json::to_string(&data).expect("its keys are strings").replace('<', "\\u003c"),
    };
    page.render().expect("the template only formats strings")
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    name: &'a str,
    provenance: String,
    facts: Vec<String>,
    data: String,
}

/// What `report.js` describes as `Data`.
#[derive(Serialize)]
struct Data<'a> {
    findings: Vec<Finding>,
    resources: Vec<Resource<'a>>,
    exchanges: Vec<Entry<'a>>,
    texts: IndexSet<String, foldhash::fast::RandomState>,
}

#[derive(Serialize)]
struct Resource<'a> {
    id: &'a ResourceId,
    label: String,
    kind: String,
    startup: bool,
    writes: Vec<WriteEntry<'a>>,
    exchanges: Vec<usize>,
}

#[derive(Serialize)]
struct Entry<'a> {
    at: u64,
    took: u64,
    verb: &'a str,
    method: &'a str,
    url: String,
    outcome: String,
    origin: Origin,
    faults: &'a [String],
    trouble: bool,
    /// Indexes into `texts`: the request's headers and body, then the response's.
    parts: [usize; 4],
}

impl<'a> Data<'a> {
    fn of(cassette: &'a Cassette, story: &'a Story, outline: &'a Outline) -> Self {
        let exchanges = &cassette.exchanges;
        let mut texts = Texts::default();
        let entries = exchanges.iter().enumerate().map(|(position, exchange)| {
            let request = &exchange.request;
            let (answer_headers, answer) = match &exchange.outcome {
                Outcome::Response(it) => (headers(&it.headers), texts.body(&it.body)),
                Outcome::Failure(failure) => (String::new(), texts.text(&failure.cause)),
                Outcome::Unanswered => (String::new(), texts.text("")),
            };
            Entry {
                at: milliseconds(exchange.at),
                took: milliseconds(exchange.took),
                verb: story.verb(position),
                method: request.method.as_str(),
                url: request.url.to_string(),
                outcome: brief(&exchange.outcome),
                origin: exchange.origin,
                faults: &exchange.faults,
                trouble: is_trouble(exchange, &story.calls[position]),
                parts: [
                    texts.text(&headers(&request.headers)),
                    texts.body(&request.body),
                    texts.text(&answer_headers),
                    answer,
                ],
            }
        });
        let entries = entries.collect();
        let resources = outline.chapters.iter().map(|chapter| Resource {
            id: &chapter.resource,
            label: printable(&label(&chapter.resource)).into_owned(),
            kind: chapter.resource.kind(),
            startup: chapter.is_startup,
            writes: chapter
                .writes
                .iter()
                .map(|it| WriteEntry::of(chapter, it, exchanges))
                .collect(),
            exchanges: chapter.positions().into_iter().map(|position| position + 1).collect(),
        });
        Self {
            findings: lint::findings(exchanges, story),
            resources: resources.collect(),
            exchanges: entries,
            texts: texts.all,
        }
    }
}

/// Each distinct text once.
#[derive(Default)]
struct Texts<'a> {
    all: IndexSet<String, foldhash::fast::RandomState>,
    bodies: foldhash::HashMap<&'a [u8], usize>,
}

impl<'a> Texts<'a> {
    fn text(&mut self, text: &str) -> usize {
        self.all.insert_full(printable(text).into_owned()).0
    }

    fn body(&mut self, body: &'a Body) -> usize {
        if let Some(&index) = self.bodies.get(&body.bytes()[..]) {
            return index;
        }
        let index = self.text(&readable(body));
        // A body that was left out has no bytes either, but a text of its own.
        if !body.bytes().is_empty() {
            self.bodies.insert(body.bytes(), index);
        }
        index
    }
}

/// What lets the page's security policy allow this script or style, and no other.
fn hash(content: &str) -> String {
    // Browsers drop the carriage returns of a Windows checkout before they hash.
    BASE64_STANDARD.encode(digest(&SHA256, content.replace('\r', "").as_bytes()))
}

const SCRIPT: &str = include_str!("../../templates/report.js");
const STYLE: &str = include_str!("../../templates/report.css");
