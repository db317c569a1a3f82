//! The public routes, and every check that needs no database.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use aws_lc_rs::hmac;
use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router, middleware};
use evosign::witness::parts::{Vkey, is_evosign_origin};
use evosign_server::{Caller, Log, RateLimit};
use serde::Deserialize;
use tokio::time::timeout;

use super::alert::Kind;
use super::engine::Engine;
use super::identity::Identity;
use super::ledger::{Added, Ledger, LogId, now};
use super::status::{check_seals, is_fresh};
use crate::protocol::{self, Enrolment, Sealed, Status, Submission, log_id, token_key};

/// Room for sixteen post-quantum signatures.
const MAX_SUBMISSION_LEN: usize = 128 << 10;
const MAX_MESSAGE_LEN: usize = 1 << 20;
const MAX_NAME_LEN: usize = 255;
const MAX_HISTORY: u32 = 1000;
/// The most requests a second from one address for a history, or about a log that is not known.
const COSTLY_RATE: u32 = 200;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Service {
    pub(super) identity: Identity,
    pub(super) engine: Engine,
    pub(super) log: Log,
    pub(super) cosignatures: AtomicU64,
    pub(super) refusals: AtomicU64,
    /// The witness's public key, as messages name it.
    own_key: String,
    rate: u32,
    limit: RateLimit,
    logs: Mutex<HashMap<LogId, Arc<Admitted>>>,
}

/// What is remembered of a log, to check and limit requests without the database.
struct Admitted {
    /// It is pinned for good, so this is never out of date.
    note_key: Vkey,
    /// The log has at least this size. A larger checkpoint is no replay.
    size: AtomicU64,
}

/// A status, and the reason in words.
struct Refusal(StatusCode, String);

#[derive(Deserialize)]
struct Span {
    before: Option<i64>,
    limit: Option<u32>,
}

type Peer = evosign_server::Peer<()>;
type Shared = State<Arc<Service>>;
type Answer<T = Response> = Result<T, Refusal>;

impl Service {
    pub(super) fn new(identity: Identity, engine: Engine, log: Log, rate: u32) -> Self {
        let (cosignatures, refusals, limit, logs) = Default::default();
        let own_key = identity.signer.key().to_string();
        Self { identity, engine, log, cosignatures, refusals, own_key, rate, limit, logs }
    }

    /// The routes stand both at the top and under the path of the witness's URL, so a proxy may keep
    /// that path or strip it.
    pub(super) fn router(self: &Arc<Self>) -> Router {
        let add = async |State(service): Shared, Extension(peer): Extension<Peer>, body: Body| {
            service.respond("a checkpoint", &peer, service.add_checkpoint(&peer, body)).await
        };
        let enrol = async |State(service): Shared, Extension(peer): Extension<Peer>, body: Body| {
            service.respond("an enrolment", &peer, service.enrol(&peer, body)).await
        };
        let status =
            async |State(service): Shared, Extension(peer): Extension<Peer>, body: Body| {
                service.respond("a report", &peer, service.status(&peer, body)).await
            };
        let latest = async |State(service): Shared,
                            Extension(peer): Extension<Peer>,
                            Path(log): Path<String>| {
            service.respond("a question", &peer, service.history(&peer, &log, None)).await
        };
        let history = async |State(service): Shared,
                             Extension(peer): Extension<Peer>,
                             Path(log): Path<String>,
                             Query(span): Query<Span>| {
            service.respond("a question", &peer, service.history(&peer, &log, Some(span))).await
        };
        let mut routes = Router::new()
            .route(protocol::ADD_CHECKPOINT, post(add))
            .route(protocol::ENROLL, post(enrol))
            .route(protocol::STATUS, post(status))
            .route("/{log}/checkpoint", get(latest))
            .route("/{log}/history", get(history))
            .with_state(Arc::clone(self))
            .merge(evosign_server::metrics::health_route(Arc::clone(&self.engine.health)));
        if let prefix @ [_, _, ..] = self.identity.url.path().as_bytes() {
            routes = routes.clone().nest(&String::from_utf8_lossy(prefix), routes);
        }
        routes.layer(middleware::map_response(async |response: Response| {
            ([(protocol::MARK, "1")], response)
        }))
    }

    async fn respond(
        &self,
        what: &str,
        peer: &Peer,
        answer: impl Future<Output = Answer>,
    ) -> Response {
        let Refusal(status, reason) = match timeout(REQUEST_TIMEOUT, answer).await {
            Ok(Ok(response)) => return response,
            Ok(Err(refusal)) => refusal,
            Err(_) => refusal(StatusCode::REQUEST_TIMEOUT, "the request took too long"),
        };
        self.refusals.fetch_add(1, Relaxed);
        self.log.refusal(|| format!("refused {what} from {}: {reason}", peer.address));
        (status, reason + "\n").into_response()
    }

    async fn add_checkpoint(self: &Arc<Self>, peer: &Peer, body: Body) -> Answer {
        let mut submission =
            Submission::parse(&read(body, MAX_SUBMISSION_LEN).await?).map_err(malformed)?;
        let origin = submission.note.origin().to_owned();
        let (log, size) = (log_id(&origin), submission.note.size());
        let admitted = self.admitted(peer, &log).await?;
        if !submission.note.is_signed_by(&admitted.note_key).unwrap_or(false) {
            return Err(refusal(
                StatusCode::FORBIDDEN,
                format!("the note key of {origin} has not signed it"),
            ));
        } else if submission.old > submission.note.size() {
            return Err(malformed("its old size is larger than its new one"));
        }
        if size > admitted.size.load(Relaxed) {
            self.limit_host(&log)?;
        } else {
            self.limit_anyone(peer, &log)?;
        }
        submission.note = submission.note.only_first_by(&admitted.note_key);
        let service = Arc::clone(self);
        match self
            .ask(move |ledger| ledger.add_checkpoint(submission, &service.identity.signer))
            .await?
        {
            Added::Cosigned(line) => {
                self.cosignatures.fetch_add(1, Relaxed);
                admitted.size.fetch_max(size, Relaxed);
                Ok(line.into_response())
            }
            Added::HasSize(size) => {
                admitted.size.fetch_max(size, Relaxed);
                let kind = [(header::CONTENT_TYPE, "text/x.tlog.size")];
                Ok((StatusCode::CONFLICT, kind, format!("{size}\n")).into_response())
            }
            Added::Inconsistent => Err(refusal(
                StatusCode::UNPROCESSABLE_ENTITY,
                format!("it does not extend the last checkpoint of {origin}"),
            )),
        }
    }

    async fn enrol(&self, peer: &Peer, body: Body) -> Answer {
        let body = read(body, MAX_SUBMISSION_LEN).await?;
        let Sealed::<Enrolment> { claimed, tag, signed } =
            Sealed::parse(protocol::ENROLL, &body).map_err(malformed)?;
        let is_authentic =
            hmac::verify(&token_key(self.identity.token.expose()), &signed, &tag).is_ok();
        if !is_authentic || claimed.witness != self.own_key {
            self.limit(Caller::Address(peer.address), COSTLY_RATE)?;
            return Err(refusal(StatusCode::FORBIDDEN, "the token is not this witness's"));
        } else if !is_fresh(claimed.time) {
            return Ok(stale(now()));
        }
        let (origin, Enrolment { note_key, name, renames }) = (claimed.origin, claimed.body);
        let note_key: Vkey = note_key.parse().map_err(malformed)?;
        if !is_evosign_origin(&origin) || note_key.name() != origin {
            return Err(malformed("only the operator admits other projects' logs"));
        } else if name.len() > MAX_NAME_LEN {
            return Err(malformed(format!("a name has at most {MAX_NAME_LEN} bytes")));
        }
        let (news, address) = (format!("enrolled {name}, {origin}"), peer.address);
        let admit = move |ledger: &mut Ledger| {
            let is_admitted = ledger.admit(&origin, &note_key, &name, renames)?;
            if !is_admitted {
                let message = format!(
                    "a host called {name}, at {address}, tried to enrol the same key with another note key"
                );
                ledger.raise(&log_id(&origin), Kind::Conflict, &message)?;
            }
            Ok(is_admitted)
        };
        if !self.ask(admit).await? {
            return Err(refusal(
                StatusCode::CONFLICT,
                "this key is enrolled with another note key, so another copy of it has been used",
            ));
        }
        self.log.line(news);
        Ok(().into_response())
    }

    async fn status(&self, peer: &Peer, body: Body) -> Answer {
        let body = read(body, MAX_MESSAGE_LEN).await?;
        let Sealed::<Status> { claimed, tag, signed } =
            Sealed::parse(protocol::STATUS, &body).map_err(malformed)?;
        let (log, origin) = (log_id(&claimed.origin), &claimed.origin);
        if !self.admitted(peer, &log).await?.note_key.has_signed(&signed, &tag)
            || claimed.witness != self.own_key
        {
            return Err(refusal(
                StatusCode::FORBIDDEN,
                format!("the note key of {origin} has not signed it for this witness"),
            ));
        } else if !is_fresh(claimed.time) {
            return Ok(stale(now()));
        }
        self.limit_host(&log)?;
        let Status { trouble, seals } = claimed.body;
        let wrong_seal = || malformed(format!("a seal is not one in the tree of {origin}"));
        let seals =
            seals.map(|seals| check_seals(&seals, origin).ok_or_else(wrong_seal)).transpose()?;
        Ok(
            match self
                .ask(move |ledger| ledger.take_status(&log, claimed.time, trouble, seals))
                .await?
            {
                Ok(known) => {
                    serde_json::to_string(&known).expect("numbers always make JSON").into_response()
                }
                Err(time) => stale(time),
            },
        )
    }

    /// Without a `span`, the latest checkpoint.
    async fn history(&self, peer: &Peer, log: &str, span: Option<Span>) -> Answer {
        let log: LogId = hex::FromHex::from_hex(log).map_err(|_| unknown())?;
        self.admitted(peer, &log).await?;
        self.limit_anyone(peer, &log)?;
        let before = span.as_ref().and_then(|span| span.before).unwrap_or(i64::MAX);
        let limit = span.as_ref().map_or(1, |span| span.limit.unwrap_or(100).min(MAX_HISTORY));
        if limit > 1 {
            self.limit(Caller::Address(peer.address), COSTLY_RATE / 10)?;
        }
        let history = self.ask(move |ledger| ledger.history(&log, before, limit)).await?;
        if history.is_empty() && span.is_none() {
            return Err(unknown());
        }
        let notes: Vec<_> = history.into_iter().flat_map(|past| past.note).collect();
        Ok(([(header::CONTENT_TYPE, protocol::TEXT)], notes).into_response())
    }

    async fn admitted(&self, peer: &Peer, log: &LogId) -> Answer<Arc<Admitted>> {
        let logs = || self.logs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(admitted) = logs().get(log) {
            return Ok(Arc::clone(admitted));
        }
        // All lookups from one address share a limit, since each takes the database.
        self.limit(Caller::Known(log_id(&format!("lookup {}", peer.address))), self.rate)?;
        let log = *log;
        let Some(note_key) = self.ask(move |ledger| ledger.note_key(&log)).await? else {
            self.limit(Caller::Address(peer.address), COSTLY_RATE)?;
            return Err(unknown());
        };
        let admitted = Arc::new(Admitted { note_key, size: AtomicU64::new(0) });
        Ok(Arc::clone(logs().entry(log).or_insert(admitted)))
    }

    /// For what only the note key's holder can send. Nobody else can use up this share, even behind
    /// the same proxy.
    fn limit_host(&self, log: &LogId) -> Answer<()> {
        self.limit(Caller::Known(*log), self.rate)
    }

    /// For questions and replayed checkpoints.
    fn limit_anyone(&self, peer: &Peer, log: &LogId) -> Answer<()> {
        let caller = log_id(&format!("{} {}", peer.address, hex::encode(log)));
        self.limit(Caller::Known(caller), self.rate)
    }

    fn limit(&self, caller: Caller, rate: u32) -> Answer<()> {
        if self.limit.admits(caller, rate) {
            Ok(())
        } else {
            Err(refusal(StatusCode::TOO_MANY_REQUESTS, "requests come too fast"))
        }
    }

    async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> crate::Result<T> + Send + 'static,
    ) -> Answer<T> {
        self.engine
            .run(work)
            .await
            .ok_or_else(|| refusal(StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable"))
    }
}

async fn read(body: Body, most: usize) -> Answer<Bytes> {
    let too_large = |_| {
        refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("it is cut short, or has over {most} bytes"))
    };
    axum::body::to_bytes(body, most).await.map_err(too_large)
}

fn refusal(status: StatusCode, reason: impl Into<String>) -> Refusal {
    Refusal(status, reason.into())
}

fn malformed(reason: impl ToString) -> Refusal {
    refusal(StatusCode::BAD_REQUEST, reason.to_string())
}

fn unknown() -> Refusal {
    refusal(StatusCode::NOT_FOUND, "the log is not known here")
}

fn stale(time_to_use: i64) -> Response {
    (StatusCode::PRECONDITION_FAILED, format!("{time_to_use}\n")).into_response()
}
