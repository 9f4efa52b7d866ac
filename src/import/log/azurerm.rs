//! azurerm's dumps. A request and its response are separate messages, joined only by their URL.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;
use http::header::{HOST, LOCATION};
use http::{HeaderMap, Method, StatusCode, Uri};
use jiff::Timestamp;

use super::messages::{End, Message};
use super::payload::{self, CUT_OFF, NO_REQUEST, failure, first_line};
use crate::arm::ASYNC_OPERATION;
use crate::exchange::{Body, Cut, Failure, Outcome, Request, Response};
use crate::import::harvest::{self, Found, Harvest, Place, Unusable, absolute};

#[derive(Default)]
pub struct Azurerm {
    /// By provider and URL, oldest first.
    waiting: HashMap<(usize, String), VecDeque<Sent>>,
    /// A request whose last attempt failed, which the next line may say is tried again.
    failed: HashMap<(usize, String), Sent>,
}

#[derive(Clone)]
struct Sent {
    request: Request,
    place: Place,
    time: Option<Timestamp>,
}

impl Azurerm {
    pub fn wants(first_line: &[u8]) -> bool {
        let starts = |start: &&str| first_line.starts_with(start.as_bytes());
        LABELS.iter().chain(ATTEMPTS).any(starts)
    }

    pub fn read(&mut self, message: &Message, harvest: &mut Harvest) {
        let (line, rest) = first_line(&message.text);
        if let Some(subject) = LABELS.iter().find_map(|label| line.strip_prefix(label)) {
            if let Err(why) = self.dump(subject.trim_end(), rest, message, harvest) {
                harvest.remark(message.place, why);
            }
        } else {
            self.attempt(line, message, harvest);
        }
    }

    /// Settles the requests that are still waiting when a run ends.
    pub fn finish(&mut self, end: End, harvest: &mut Harvest) {
        let mut left: Vec<Sent> = self.waiting.drain().flat_map(|(_, queue)| queue).collect();
        left.sort_by_key(|sent| sent.place);
        for sent in left {
            // Otherwise the answer may simply lie beyond the end of what was saved.
            if end.latest_exit > sent.time || between(sent.time, end.time) > ARM_TIMEOUT {
                harvest.remark(sent.place, "never answered, as far as the log shows");
                sent.ended(Outcome::Unanswered, end.time, harvest);
            } else {
                harvest.remark(sent.place, CUT_OFF);
            }
        }
    }

    /// `subject` is the first line without its label.
    fn dump(
        &mut self,
        subject: &str,
        dump: &[u8],
        message: &Message,
        harvest: &mut Harvest,
    ) -> Result<(), Unusable> {
        let (url, outcome) = if let Some(fallback) = subject.strip_prefix("Request:") {
            let request = request(fallback, dump, message.whole)?;
            let queue = self.waiting.entry(key(message, &request.url)).or_default();
            queue.push_back(Sent { request, place: message.place, time: message.time });
            return Ok(());
        } else if let Some(url) = subject.strip_prefix("Response for ") {
            (url.trim_end_matches(':'), response(dump, message.whole).map(Outcome::from))
        } else if let Some((cause, url)) = after(subject, "Response Error: ", " for ") {
            (url, Ok(failure(cause)))
        } else if let Some((status, url)) = after(subject, "Response: ", " for ") {
            (url, Ok(broken_body(status)))
        } else if let Some(rest) = subject.strip_prefix("Response dump failed for ") {
            let status = first_line(dump).0.trim_start_matches("Status: ");
            (rest.split_once(": ").map_or(rest, |(url, _)| url), Ok(broken_body(status)))
        } else {
            return Ok(());
        };
        let writes = outcome.as_ref().ok().and_then(Outcome::response).is_some_and(answers_a_write);
        let sent = absolute(url).and_then(|url| {
            self.take(&key(message, &url), |request| !writes || request.method != Method::GET)
        });
        let outcome = outcome?;
        sent.ok_or(NO_REQUEST)?.ended(outcome, message.time, harvest);
        Ok(())
    }

    /// go-azure-sdk dumps a call once, however often it tries. Its retry loop has lines of its own:
    /// `GET URL request failed: CAUSE`, and `GET URL (status: 429): retrying in ...`.
    fn attempt(&mut self, line: &str, message: &Message, harvest: &mut Harvest) -> Option<()> {
        let (method, line) = line.split_once(' ')?;
        let (url, news) = line.split_once(' ')?;
        let key = key(message, &absolute(url.trim_end_matches(':'))?);
        let same = |request: &Request| request.method == method;
        let sent = if let Some(cause) = news.strip_prefix("request failed: ") {
            let sent = self.take(&key, same)?;
            self.failed.insert(key, sent.clone());
            sent.ended(failure(cause), message.time, harvest);
            return Some(());
        } else if let Some(status) = news.strip_prefix("(status: ") {
            let status = StatusCode::from_bytes(status.get(..3)?.as_bytes()).ok()?;
            let sent = self.take(&key, same)?;
            harvest.remark(message.place, "kept with a status only, which is all that the log has of an answer that was retried");
            sent.clone().ended(Response::new(status).into(), message.time, harvest);
            sent
        } else {
            self.failed.remove(&key).filter(|_| news.starts_with("retrying in"))?
        };
        self.waiting.entry(key).or_default().push_front(Sent { time: message.time, ..sent });
        Some(())
    }

    /// The oldest request to a URL that `fits`, or else the oldest.
    fn take(&mut self, key: &(usize, String), fits: impl Fn(&Request) -> bool) -> Option<Sent> {
        let queue = self.waiting.get_mut(key)?;
        let position = queue.iter().take(PARALLEL).position(|sent| fits(&sent.request));
        let sent = queue.remove(position.unwrap_or(0));
        if queue.is_empty() {
            self.waiting.remove(key);
        }
        sent
    }
}

impl Sent {
    fn ended(self, outcome: Outcome, time: Option<Timestamp>, harvest: &mut Harvest) {
        let took = between(self.time, time);
        harvest
            .add(self.place, Ok(Found { request: self.request, outcome, sent: self.time, took }));
    }
}

fn request(fallback: &str, dump: &[u8], whole: bool) -> Result<Request, Unusable> {
    if let Some((method, url)) = fallback.trim().split_once(" to ") {
        let body = Body::omit("the provider could not log it");
        return harvest::request(method, url, HeaderMap::new(), body);
    }
    let (line, rest) = first_line(dump);
    let (method, target) = line.split_once(' ').ok_or(CUT_OFF)?;
    // People put such words as `<subscription id>` into a log before they post it.
    let target = target.rsplit_once(" HTTP/").map_or(target, |(target, _)| target);
    let (headers, text) = payload::headers(rest);
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).ok_or(CUT_OFF)?;
    let url = format!("https://{host}{target}");
    let has_body = payload::declared_length(&headers).is_some()
        || headers.contains_key(http::header::TRANSFER_ENCODING);
    let body = match text {
        Some(text) if has_body => payload::dumped_body(text, &headers, whole)?,
        _ => Body::default(),
    };
    harvest::request(method, &url, headers, body)
}

fn response(dump: &[u8], whole: bool) -> Result<Response, Unusable> {
    let (line, rest) = first_line(dump);
    let status = line.split(' ').nth(1).and_then(|status| status.parse().ok()).ok_or(CUT_OFF)?;
    let (headers, text) = payload::headers(rest);
    let text = text.or(whole.then_some(&[])).ok_or(CUT_OFF)?;
    let body = payload::dumped_body(text, &headers, whole || status == 204)?;
    harvest::response(status, headers, body)
}

/// A response that could not be dumped, because its body could not be read.
fn broken_body(status: &str) -> Outcome {
    let after_status = status.get(..3).and_then(|status| status.parse().ok());
    Outcome::Failure(Failure { after_status, ..Failure::new(Cut::Close, "the body broke off") })
}

fn answers_a_write(response: &Response) -> bool {
    matches!(response.status.as_u16(), 201 | 202 | 204 | 409)
        || [ASYNC_OPERATION, LOCATION].iter().any(|name| response.headers.contains_key(name))
}

fn key(message: &Message, url: &Uri) -> (usize, String) {
    (message.source, url.to_string())
}

fn after<'a>(text: &'a str, start: &str, separator: &str) -> Option<(&'a str, &'a str)> {
    text.strip_prefix(start)?.rsplit_once(separator)
}

fn between(earlier: Option<Timestamp>, later: Option<Timestamp>) -> Duration {
    let span = later.zip(earlier).map(|(later, earlier)| later.duration_since(earlier));
    span.and_then(|span| span.try_into().ok()).unwrap_or_default()
}

/// 2.x labels its calls to Graph with the name of a library.
const LABELS: &[&str] = &["AzureRM ", "GoAzureHelpers "];
const ATTEMPTS: &[&str] =
    &["GET https", "PUT https", "PATCH https", "POST https", "DELETE https", "HEAD https"];

/// ARM answers 504 for a service that takes longer.
const ARM_TIMEOUT: Duration = Duration::from_secs(60);
/// More requests than this are never open on one URL.
const PARALLEL: usize = 256;
