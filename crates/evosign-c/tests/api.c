/* Every call of the header, with its refusals. Run in an empty folder. */

#define _POSIX_C_SOURCE 200809L

#include <evosign.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : fail(__LINE__, #holds))
#define OK(call) CHECK((call) == EVOSIGN_OK)
#define BYTES(buffer) evosign_buffer_data(buffer), evosign_buffer_len(buffer)
#define TEXT(buffer) ((const char *)evosign_buffer_data(buffer))
#define SAYS(words) CHECK(strstr(evosign_last_error(), words))

static void fail(int line, const char *check) {
    fprintf(stderr, "line %d: %s\nlast error: %s\n", line, check, evosign_last_error());
    exit(1);
}

static void messages(void) {
    evosign_key *key;
    evosign_public *trusted;
    evosign_buffer *early, *late, *none;
    uint64_t period = 99;
    OK(evosign_key_generate(NULL, "isum(2, ed25519)", &key));
    OK(evosign_key_public(key, &trusted));
    OK(evosign_sign(key, NULL, 0, &early));
    CHECK(evosign_key_period(key) == 0 && evosign_key_periods(key) == 4);
    OK(evosign_key_evolve_to(key, 3));
    OK(evosign_sign(key, "a\0b", 3, &late));
    CHECK(evosign_key_evolve_to(key, 2) == EVOSIGN_PERIOD);
    CHECK(evosign_key_evolve_to(key, 4) == EVOSIGN_PERIOD);
    OK(evosign_key_evolve(key));
    CHECK(evosign_sign(key, "", 0, &none) == EVOSIGN_USED_UP && !none);

    CHECK(evosign_verify(trusted, "a\0c", 3, BYTES(late), &period) == EVOSIGN_BAD_SIGNATURE);
    for (size_t len = 0; len < evosign_buffer_len(late); len++)
        CHECK(evosign_verify(trusted, "a\0b", 3, TEXT(late), len, &period) == EVOSIGN_BAD_SIGNATURE);
    CHECK(period == 99);
    OK(evosign_verify(trusted, "a\0b", 3, BYTES(late), &period));
    CHECK(period == 3);
    OK(evosign_public_set_stolen_at(trusted, 3));
    CHECK(evosign_verify(trusted, "a\0b", 3, BYTES(late), NULL) == EVOSIGN_STOLEN);
    OK(evosign_verify(trusted, "", 0, BYTES(early), NULL));

    evosign_buffer_free(early), evosign_buffer_free(late);
    evosign_public_free(trusted), evosign_key_free(key);
}

static void warnings(void) {
    evosign_options *options;
    evosign_key *key;
    evosign_public *trusted;
    evosign_signer *signer;
    evosign_verifier *verifier;
    evosign_buffer *signature, *none, *reused, *weak, *own, *signers;
    OK(evosign_options_new(&options));
    OK(evosign_options_set_flags(options, EVOSIGN_ALLOW_WEAK));
    OK(evosign_key_create(options, "isum(1, rsa-1024)", "weak.key", &key));
    CHECK(system("cp weak.key weak.copy") == 0);
    OK(evosign_sign_init(NULL, NULL, &signer));
    OK(evosign_sign_final(signer, key, &signature));
    OK(evosign_key_warning(key, &none));
    evosign_key_free(key);
    CHECK(rename("weak.copy", "weak.key") == 0);
    OK(evosign_key_open(options, "weak.key", &key));
    OK(evosign_key_warning(key, &reused));
    OK(evosign_key_public(key, &trusted));
    OK(evosign_public_warning(trusted, &weak));
    CHECK(!*TEXT(none) && strstr(TEXT(reused), "periods again") && strstr(TEXT(weak), "1024"));

    OK(evosign_verify_init(BYTES(signature), &verifier));
    CHECK(evosign_verified_fingerprint(verifier, &signers) == EVOSIGN_MISUSE);
    OK(evosign_verify_final(verifier, trusted, NULL));
    OK(evosign_verified_fingerprint(verifier, &signers));
    OK(evosign_public_fingerprint(trusted, &own));
    CHECK(strcmp(TEXT(own), TEXT(signers)) == 0);

    evosign_buffer_free(signature), evosign_buffer_free(none), evosign_buffer_free(reused);
    evosign_buffer_free(weak), evosign_buffer_free(own), evosign_buffer_free(signers);
    evosign_signer_free(signer), evosign_verifier_free(verifier), evosign_public_free(trusted);
    evosign_key_free(key), evosign_options_free(options);
}

static void several_files(void) {
    evosign_key *key;
    evosign_public *trusted;
    evosign_signer *signers[2];
    evosign_verifier *verifier;
    evosign_buffer *signatures[2];
    const char *contents[2] = {"one", "two"};
    OK(evosign_key_create(NULL, NULL, "several.key", &key));
    OK(evosign_public_read(NULL, "several.pub", &trusted));
    OK(evosign_sign_init("a", NULL, &signers[0]));
    signers[1] = NULL;
    CHECK(evosign_sign_final_all(signers, 2, key, signatures) == EVOSIGN_MISUSE);
    CHECK(evosign_sign_final_all(NULL, 2, key, signatures) == EVOSIGN_MISUSE);
    CHECK(!signatures[0] && !signatures[1] && evosign_key_period(key) == 0);
    OK(evosign_sign_init("b", NULL, &signers[1]));
    for (int i = 0; i < 2; i++) OK(evosign_sign_update(signers[i], contents[i], 3));
    OK(evosign_sign_final_all(signers, 2, key, signatures));
    CHECK(evosign_key_period(key) == 1);
    for (int i = 0; i < 2; i++) {
        uint64_t period = 99;
        OK(evosign_verify_init(BYTES(signatures[i]), &verifier));
        OK(evosign_verify_update(verifier, contents[i], 3));
        OK(evosign_verify_final(verifier, trusted, &period));
        CHECK(period == 0);
        evosign_verifier_free(verifier), evosign_signer_free(signers[i]);
        evosign_buffer_free(signatures[i]);
    }
    const char *newer = "-----BEGIN EVOSIGN SIGNATURE-----\nYwAA\n-----END EVOSIGN SIGNATURE-----";
    CHECK(evosign_verify_init(newer, strlen(newer), &verifier) == EVOSIGN_UNSUPPORTED);
    evosign_public_free(trusted), evosign_key_free(key);
}

static void streams(void) {
    evosign_key *key, *other;
    evosign_public *own, *others, *both;
    evosign_signer *signer;
    evosign_verifier *verifier;
    evosign_buffer *signature, *lines[2], *got;
    OK(evosign_key_generate(NULL, NULL, &key));
    OK(evosign_key_generate(NULL, NULL, &other));
    OK(evosign_key_public(key, &own));
    OK(evosign_key_public(other, &others));
    OK(evosign_sign_init("notes.txt", "caf\xc3\xa9", &signer));
    OK(evosign_sign_update(signer, "one ", 4));
    OK(evosign_sign_update(signer, "two", 3));
    OK(evosign_sign_final(signer, key, &signature));
    CHECK(strlen(TEXT(signature)) == evosign_buffer_len(signature));

    char text[1000];
    OK(evosign_public_text(others, &lines[0]));
    OK(evosign_public_text(own, &lines[1]));
    snprintf(text, sizeof text, "%s%s", TEXT(lines[0]), TEXT(lines[1]));
    OK(evosign_public_parse(NULL, text, strlen(text), &both));
    CHECK(evosign_public_set_stolen_at(both, 0) == EVOSIGN_MISUSE);
    OK(evosign_sign(key, "m", 1, &got));
    OK(evosign_verify(both, "m", 1, BYTES(got), NULL));
    evosign_buffer_free(got);
    OK(evosign_public_fingerprint(own, &got));
    CHECK(evosign_buffer_len(got) == 64);
    evosign_buffer_free(got);

    CHECK(evosign_verify_init("junk", 4, &verifier) == EVOSIGN_BAD_SIGNATURE);
    OK(evosign_verify_init(BYTES(signature), &verifier));
    OK(evosign_verify_update(verifier, "one tw", 6));
    CHECK(evosign_verify_final(verifier, both, NULL) == EVOSIGN_BAD_SIGNATURE);
    CHECK(evosign_verified_name(verifier, &got) == EVOSIGN_MISUSE);
    OK(evosign_verify_update(verifier, "o", 1));
    CHECK(evosign_verify_final(verifier, others, NULL) == EVOSIGN_OTHER_KEY);
    OK(evosign_verify_final(verifier, both, NULL));
    OK(evosign_verified_name(verifier, &got));
    CHECK(!strcmp(TEXT(got), "notes.txt"));
    evosign_buffer_free(got);
    OK(evosign_verified_comment(verifier, &got));
    CHECK(!strcmp(TEXT(got), "caf\xc3\xa9"));
    evosign_buffer_free(got);
    int64_t signed_at;
    OK(evosign_verified_time(verifier, &signed_at));
    CHECK(llabs(signed_at - time(NULL)) < 600);
    OK(evosign_public_set_stolen_at(own, 0));
    CHECK(evosign_verify_final(verifier, own, NULL) == EVOSIGN_STOLEN);
    CHECK(evosign_verified_time(verifier, &signed_at) == EVOSIGN_MISUSE);
    CHECK(evosign_verified_comment(verifier, &got) == EVOSIGN_MISUSE);

    evosign_verifier_free(verifier), evosign_signer_free(signer), evosign_buffer_free(signature);
    evosign_buffer_free(lines[0]), evosign_buffer_free(lines[1]);
    evosign_public_free(own), evosign_public_free(others), evosign_public_free(both);
    evosign_key_free(key), evosign_key_free(other);
}

static void key_files(void) {
    evosign_options *options;
    evosign_key *key, *second;
    evosign_buffer *signature;
    OK(evosign_options_new(&options));
    OK(evosign_options_set_wrap_file(options, "my.wrap"));
    OK(evosign_key_create(options, NULL, "my.key", &key));
    CHECK(evosign_key_create(NULL, NULL, "my.key", &second) == EVOSIGN_IO);
    CHECK(evosign_key_open(options, "my.key", &second) == EVOSIGN_BUSY);
    CHECK(evosign_sign(key, "m", 1, NULL) == EVOSIGN_MISUSE && evosign_key_period(key) == 0);
    OK(evosign_sign(key, "m", 1, &signature));
    evosign_buffer_free(signature);

    int status;
    if (fork() == 0)
        _exit(evosign_sign(key, "m", 1, &signature));
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == EVOSIGN_REOPEN);
    evosign_key_free(key);

    CHECK(evosign_key_open(NULL, "my.key", &key) == EVOSIGN_WRAP_FILE);
    CHECK(evosign_key_open(NULL, "my.pub", &key) == EVOSIGN_MALFORMED);
    CHECK(evosign_key_open(NULL, "no\033.key", &key) == EVOSIGN_IO);
    CHECK(!strchr(evosign_last_error(), '\033'));
    OK(evosign_key_open(options, "my.key", &key));
    CHECK(evosign_key_period(key) == 1);
    evosign_key_free(key), evosign_options_free(options);

    OK(evosign_options_new(&options));
    OK(evosign_options_set_schedule(options, time(NULL) - 100 * 86400 - 3600, 86400));
    OK(evosign_options_set_passphrase(options, "horse", 5));
    OK(evosign_key_create(options, "isum(7, ed25519)", "daily.key", &key));
    CHECK(evosign_key_evolve(key) == EVOSIGN_LONG_JUMP);
    evosign_key_free(key);
    CHECK(evosign_key_open(NULL, "daily.key", &key) == EVOSIGN_PASSPHRASE);
    OK(evosign_options_set_flags(options, EVOSIGN_CONFIRM_JUMP | EVOSIGN_WAIT));
    OK(evosign_key_open(options, "daily.key", &key));
    OK(evosign_key_evolve(key));
    OK(evosign_key_evolve(key));
    CHECK(evosign_key_period(key) == 100);
    evosign_key_free(key), evosign_options_free(options);
}

static void refusals(void) {
    evosign_key *key;
    evosign_signer *signer;
    evosign_options *options;
    CHECK(evosign_key_generate(NULL, "nonesuch", &key) == EVOSIGN_UNSUPPORTED);
    SAYS("nonesuch");
    CHECK(evosign_key_generate(NULL, "isum(", &key) == EVOSIGN_MALFORMED);
    CHECK(evosign_key_generate(NULL, "rsa-1024", &key) == EVOSIGN_WEAK);
    CHECK(evosign_key_open(NULL, NULL, &key) == EVOSIGN_MISUSE);
    CHECK(evosign_key_evolve(NULL) == EVOSIGN_MISUSE);
    SAYS("`key` is NULL");
    CHECK(evosign_verify(NULL, "", 0, "", 0, NULL) == EVOSIGN_MISUSE);
    CHECK(evosign_sign_init(NULL, "\xff", &signer) == EVOSIGN_MISUSE);
    OK(evosign_sign_init(NULL, NULL, &signer));
    CHECK(evosign_sign_update(signer, NULL, 1) == EVOSIGN_MISUSE);
    CHECK(evosign_sign_update(signer, "", (size_t)-1) == EVOSIGN_MISUSE);
    OK(evosign_options_new(&options));
    CHECK(evosign_options_set_flags(options, 1u << 20) == EVOSIGN_MISUSE);
    CHECK(evosign_options_set_schedule(options, 0, 0) == EVOSIGN_MALFORMED);
    evosign_options_free(options), evosign_signer_free(signer), evosign_key_free(NULL);
    for (int status = EVOSIGN_OK; status <= EVOSIGN_INTERNAL; status++)
        CHECK(strcmp(evosign_strerror(status), evosign_strerror(-1)));
}

/* No signature scheme at all: it only shows that periods and secrets reach the callbacks. */
static uint8_t toy_tag(uint8_t key, uint64_t period, const uint8_t *message, size_t len) {
    uint8_t tag = (uint8_t)(key + period);
    while (len--)
        tag += *message++;
    return tag;
}
static int toy_generate(void *context, const uint8_t *seed, uint8_t *secret) {
    return (void)context, *secret = *seed, 0;
}
static int toy_public(void *context, const uint8_t *secret, uint64_t period, uint8_t *key) {
    return (void)context, *key = (uint8_t)(*secret - period), 0;
}
static int toy_sign(void *context, const uint8_t *secret, uint64_t period, const uint8_t *message,
                    size_t len, uint8_t *signature) {
    return (void)context, (void)period, *signature = toy_tag(*secret, 0, message, len), 0;
}
static int toy_verify(void *inverted, const uint8_t *key, uint64_t period, const uint8_t *message,
                      size_t len, const uint8_t *signature) {
    return (*signature != toy_tag(*key, period, message, len)) ^ *(int *)inverted;
}
static int toy_evolve(void *context, uint8_t *secret, uint64_t from, uint64_t to) {
    return (void)context, *secret += (uint8_t)(to - from), 0;
}

static void schemes(void) {
    int inverted = 1;
    evosign_scheme toy = {0, &inverted, 1, 1, 1, 5, 0, toy_generate, toy_public, NULL, toy_verify, NULL};
    evosign_options *options;
    OK(evosign_options_new(&options));
    CHECK(evosign_options_add_scheme(options, "test/toy", &toy) == EVOSIGN_MISUSE);
    SAYS("struct_size");
    toy.struct_size = sizeof toy;
    CHECK(evosign_options_add_scheme(options, "test/toy", &toy) == EVOSIGN_MISUSE);
    SAYS("no `evolve`");
    toy.evolve = toy_evolve;
    CHECK(evosign_options_add_scheme(options, "test/toy", &toy) == EVOSIGN_CRYPTO);
    SAYS("`sign` is NULL");
    toy.sign = toy_sign;
    CHECK(evosign_options_add_scheme(options, "test/toy", &toy) == EVOSIGN_MISUSE);
    SAYS("must return 0");
    inverted = 0;
    CHECK(evosign_options_add_scheme(options, "toy", &toy) == EVOSIGN_MALFORMED);
    OK(evosign_options_add_scheme(options, "test/toy", &toy));

    evosign_key *key;
    evosign_public *trusted;
    CHECK(evosign_key_create(options, "isum(1, test/toy)", "toy.key", &key) == EVOSIGN_OK);
    evosign_key_free(key);
    CHECK(evosign_public_read(NULL, "toy.pub", &trusted) == EVOSIGN_UNSUPPORTED);
    OK(evosign_public_read(options, "toy.pub", &trusted));
    for (uint64_t expected = 0, period; expected < 10; expected++) {
        evosign_buffer *signature;
        OK(evosign_key_open(options, "toy.key", &key));
        OK(evosign_sign(key, "m", 1, &signature));
        OK(evosign_verify(trusted, "m", 1, BYTES(signature), &period));
        CHECK(period == expected);
        evosign_buffer_free(signature), evosign_key_free(key);
    }
    evosign_public_free(trusted), evosign_options_free(options);
}

static evosign_public *shared_keys;
static evosign_buffer *shared_signature;

static void *verify_often(void *unused) {
    CHECK(!*evosign_last_error());
    for (int round = 0; round < 20; round++)
        OK(evosign_verify(shared_keys, "m", 1, BYTES(shared_signature), NULL));
    return unused;
}

static void threads(void) {
    evosign_key *key;
    pthread_t threads[4];
    OK(evosign_key_generate(NULL, NULL, &key));
    OK(evosign_key_public(key, &shared_keys));
    OK(evosign_sign(key, "m", 1, &shared_signature));
    for (int each = 0; each < 4; each++)
        CHECK(!pthread_create(&threads[each], NULL, verify_often, NULL));
    for (int each = 0; each < 4; each++)
        CHECK(!pthread_join(threads[each], NULL));
    evosign_buffer_free(shared_signature), evosign_public_free(shared_keys), evosign_key_free(key);
}

int main(void) {
    messages(), streams(), several_files(), warnings(), key_files(), refusals(), schemes(), threads();
    printf("%s\n", evosign_version());
    return 0;
}
