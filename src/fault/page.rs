//! Pages of a list, including the ones that rules invent.

use http::Uri;
use serde::Deserialize;

use crate::exchange::{Request, Response};

/// The page that a request asks for, when its link was not seen being handed out.
pub fn guess(request: &Request) -> u32 {
    1 + u32::from(request.query(SKIP_TOKEN).is_some())
}

pub fn link(page: &Response) -> Option<Uri> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        next_link: String,
    }
    page.body.parse::<Page>()?.next_link.parse().ok()
}

/// A link to one more page of this list. Its token carries the backend's own, if there was one.
pub fn invented_link(request: &Request, page: u32) -> String {
    let token = request.query(SKIP_TOKEN).unwrap_or_default();
    let token =
        format!("{INVENTED}{}-{}", page.saturating_add(1), carried(&token).unwrap_or(&token));
    with_token(request, &token)
}

/// The request that the backend can answer, if this one follows an invented link.
pub fn for_backend(request: &Request) -> Option<Request> {
    if !request.url.query()?.contains(INVENTED) {
        return None;
    }
    let url = with_token(request, carried(&request.query(SKIP_TOKEN)?)?).parse().ok()?;
    Some(Request { url, ..request.clone() })
}

fn carried(token: &str) -> Option<&str> {
    Some(token.strip_prefix(INVENTED)?.split_once('-')?.1)
}

/// The request's URL with this token, or with none if it is empty. The rest keeps its encoding.
fn with_token(request: &Request, token: &str) -> String {
    let is_token = |pair: &str| {
        form_urlencoded::parse(pair.as_bytes())
            .any(|(name, _)| name.eq_ignore_ascii_case(SKIP_TOKEN))
    };
    let query = request.url.query().unwrap_or_default();
    let others: Vec<&str> = query.split('&').filter(|pair| !is_token(pair)).collect();
    let mut query = form_urlencoded::Serializer::new(others.join("&"));
    if !token.is_empty() {
        query.append_pair(SKIP_TOKEN, token);
    }
    let query = query.finish();
    let mark = if query.is_empty() { "" } else { "?" };
    format!("https://{}{}{mark}{query}", request.host(), request.url.path())
}

const SKIP_TOKEN: &str = "$skiptoken";
const INVENTED: &str = "armtape-page-";
