//! The latest exchanges, in memory and not yet redacted.

use std::collections::VecDeque;

use http::{HeaderValue, Uri};

use crate::arm::Call;
use crate::exchange::{Exchange, Request};

pub struct History {
    latest: VecDeque<(Call, Exchange)>,
    limit: usize,
    bytes: usize,
    /// How many of the latest have come since [`Self::unseen`] was last called.
    unseen: usize,
}

impl History {
    pub fn new(limit: usize) -> Self {
        Self { latest: VecDeque::new(), limit, bytes: 0, unseen: 0 }
    }

    pub fn push(&mut self, call: Call, mut exchange: Exchange) {
        detach(&mut exchange.request);
        self.bytes += size(&exchange);
        self.unseen += 1;
        self.latest.push_back((call, exchange));
        while self.latest.len() > self.limit || self.bytes > self.limit.saturating_mul(AVERAGE_SIZE)
        {
            self.bytes -= self.latest.pop_front().map_or(0, |(_, oldest)| size(&oldest));
        }
    }

    pub fn latest(&self) -> Vec<(Call, Exchange)> {
        self.latest.iter().cloned().collect()
    }

    pub fn unseen(&mut self) -> Vec<(Call, Exchange)> {
        let seen = self.latest.len().saturating_sub(std::mem::take(&mut self.unseen));
        self.latest.range(seen..).cloned().collect()
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.limit);
    }
}

/// A request's URL and headers are slices of its connection's buffer, and would keep all of it alive.
fn detach(request: &mut Request) {
    let mut url = std::mem::take(&mut request.url).into_parts();
    url.path_and_query = url.path_and_query.and_then(|path| path.as_str().parse().ok());
    request.url = Uri::from_parts(url).unwrap_or_default();
    for value in request.headers.values_mut() {
        *value = HeaderValue::from_bytes(value.as_bytes()).unwrap_or_else(|_| value.clone());
    }
}

fn size(exchange: &Exchange) -> usize {
    exchange.request.body.bytes().len()
        + exchange.outcome.response().map_or(0, |response| response.body.bytes().len())
}

/// With the limit on their number, this bounds what large bodies can take.
const AVERAGE_SIZE: usize = 16 << 10;
