//! The last pass over a recording, which needs nothing but the key and the journal.

use super::known::{Learned, Lesson, Part};
use super::places::Places;
use super::traffic::Holds;
use super::{Key, Purpose, Redacted, Redactor, Rules};
use crate::arm::Identity;
use crate::cassette::Cassette;

/// Finishes a cassette: removes what was learned late, and lists the stand-ins and the caller.
pub fn seal(key: &Key, mut cassette: Cassette, lessons: &[Lesson]) -> Redacted<Cassette> {
    let mut sweeper = Redactor { purpose: Purpose::Sweep, ..Redactor::new(key, &Rules::builtin()) };
    sweeper.catch_up();
    sweeper.learn_about(&cassette.about);
    lessons.iter().for_each(|lesson| sweeper.known.recall(lesson));
    let data = Holds::Data(Places::ROOT);
    for exchange in &mut cassette.exchanges {
        sweeper.places.forget_if_large();
        // A stand-in is listed once it has been seen, so what changed is read once more.
        let swept = sweeper.copy(exchange, data, data);
        if swept != *exchange {
            *exchange = sweeper.copy(&swept, data, data);
        }
    }
    let about = &mut cassette.about;
    about.runs.iter_mut().for_each(|run| run.command = sweeper.rewritten(&run.command));
    about.stand_ins = sweeper.known.occurring().cloned().collect();
    about.stand_ins.sort();
    about.identity = identity(about.identity.take(), lessons);
    about.key_id = Some(key.id());
    Redacted(cassette)
}

/// The first caller seen. A part that no request showed keeps its made-up default.
fn identity(mut identity: Option<Identity>, lessons: &[Lesson]) -> Option<Identity> {
    let unknown = Identity::default();
    for lesson in lessons {
        let Learned::Caller(part, stand_in) = &lesson.0 else { continue };
        let identity = identity.get_or_insert_default();
        let (id, unknown) = match part {
            Part::Subscription => (&mut identity.subscription, &unknown.subscription),
            Part::Tenant => (&mut identity.tenant, &unknown.tenant),
            Part::Client => (&mut identity.client, &unknown.client),
            Part::Principal => (&mut identity.principal, &unknown.principal),
        };
        if id == unknown {
            id.clone_from(stand_in);
        }
    }
    identity
}
