//! The routes, and every check that needs no database.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use evosign::Timestamp;
use evosign::sas::Request;
use evosign_sys::Secret;
use tokio::sync::oneshot;

use super::engine::{Job, Task};
use super::ledger::Answer;
use super::metrics::Metrics;
use crate::pki::Suicide;
use crate::protocol::{self, Refusal};
use crate::{Certificate, Subject, Url};

const MAX_BODY_LEN: usize = 16 << 10;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The most self-revocations a second from one address. They need no certificate, and each may cost
/// a commit.
const ANONYMOUS_RATE: u32 = 20;

pub(super) struct Service {
    url: Url,
    pub(super) ca: Certificate,
    jobs: SyncSender<Job>,
    metrics: Arc<Metrics>,
    rate: u32,
    /// The current Unix second, and how many requests each caller has made in it.
    recent: Mutex<(i64, HashMap<Caller, u32>)>,
}

/// The other end of a connection.
#[derive(Clone)]
pub(super) struct Peer {
    pub(super) address: IpAddr,
    /// The client's certificate, if the CA issued it and the TLS handshake proved its key.
    pub(super) certificate: Option<Arc<Certificate>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Caller {
    User([u8; 32]),
    Address(IpAddr),
}

type Shared = State<Arc<Service>>;

impl Service {
    pub(super) fn new(
        url: Url,
        ca: Certificate,
        jobs: SyncSender<Job>,
        metrics: Arc<Metrics>,
        rate: u32,
    ) -> Self {
        Self { url, ca, jobs, metrics, rate, recent: Mutex::default() }
    }

    pub(super) fn router(self: Arc<Self>) -> Router {
        let health = async |State(service): Shared| match service.metrics.is_healthy() {
            true => (StatusCode::OK, "ok\n"),
            false => (StatusCode::SERVICE_UNAVAILABLE, "unavailable\n"),
        };
        let metrics = async |State(service): Shared| {
            ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], service.metrics.render())
        };
        Router::new()
            .route(
                protocol::SIGN,
                post(
                    async |State(service): Shared, Extension(peer): Extension<Peer>, body: Body| {
                        service.respond(service.sign(peer, body)).await
                    },
                ),
            )
            .route(
                protocol::STATUS,
                get(async |State(service): Shared, Extension(peer): Extension<Peer>| {
                    service.respond(service.status(peer)).await
                }),
            )
            .route(
                protocol::REVOKE,
                post(
                    async |State(service): Shared, Extension(peer): Extension<Peer>, body: Body| {
                        service.respond(service.revoke(peer, body)).await
                    },
                ),
            )
            .route("/health", get(health))
            .route("/metrics", get(metrics))
            .with_state(self)
    }

    async fn respond(&self, answer: impl Future<Output = Answer>) -> Response {
        match tokio::time::timeout(REQUEST_TIMEOUT, answer)
            .await
            .unwrap_or(Err(Refusal::Unavailable))
        {
            Ok(body) => body.into_response(),
            Err(refusal) => {
                self.metrics.count_refusal(refusal);
                (StatusCode::from_u16(refusal.status()).unwrap_or_default(), refusal.to_string())
                    .into_response()
            }
        }
    }

    async fn sign(&self, peer: Peer, body: Body) -> Answer {
        let body = read(body).await?;
        let user = self.admit(peer)?;
        let request = Request::from_bytes(&body).map_err(|_| Refusal::Malformed)?;
        // Every signature publishes the next token, so a token proves nothing about who sends it.
        if request.certificate != user.id {
            return Err(Refusal::OtherCertificate);
        }
        if !matches!(user.subject, Subject::User { length, .. } if (1..length).contains(&request.index))
        {
            return Err(Refusal::Malformed);
        }
        self.submit(user, Task::Sign(request)).await
    }

    async fn status(&self, peer: Peer) -> Answer {
        self.submit(self.admit(peer)?, Task::Status).await
    }

    async fn revoke(&self, peer: Peer, body: Body) -> Answer {
        let body = read(body).await?;
        self.limit(Caller::Address(peer.address), ANONYMOUS_RATE.min(self.rate))?;
        let (secret, der) = body.split_at_checked(32).ok_or(Refusal::Malformed)?;
        let user = Certificate::from_der(der).map_err(|_| Refusal::Malformed)?;
        if !Suicide(Secret::copy_of(secret)).revokes(&user.subject) || !user.is_issued_by(&self.ca)
        {
            return Err(Refusal::OtherCertificate);
        }
        self.submit(Arc::new(user), Task::Revoke).await
    }

    fn admit(&self, peer: Peer) -> Result<Arc<Certificate>, Refusal> {
        let user = peer.certificate.ok_or(Refusal::NoCertificate)?;
        self.limit(Caller::User(user.id), self.rate)?;
        user.check_valid_at(Timestamp::now()).map_err(|_| Refusal::Expired)?;
        match &user.subject {
            Subject::User { mediators, .. } if mediators.contains(&self.url) => Ok(user),
            _ => Err(Refusal::OtherMediator),
        }
    }

    fn limit(&self, caller: Caller, rate: u32) -> Result<(), Refusal> {
        let (second, counts) = &mut *self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Timestamp::now().as_second();
        if std::mem::replace(second, now) != now {
            counts.clear();
        }
        let count = counts.entry(caller).or_default();
        *count = count.saturating_add(1);
        if *count > rate { Err(Refusal::TooFast) } else { Ok(()) }
    }

    async fn submit(&self, user: Arc<Certificate>, task: Task) -> Answer {
        let (reply, answer) = oneshot::channel();
        self.jobs.try_send(Job { user, task, reply }).map_err(|_| Refusal::Unavailable)?;
        answer.await.unwrap_or(Err(Refusal::Unavailable))
    }
}

async fn read(body: Body) -> Result<axum::body::Bytes, Refusal> {
    axum::body::to_bytes(body, MAX_BODY_LEN).await.map_err(|_| Refusal::Malformed)
}
