/* Uses the provider through libcrypto. It starts in the manual's folder, with ca.key in period 3. */

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <openssl/store.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
            ERR_print_errors_fp(stderr); \
            exit(1); \
        } \
    } while (0)

enum { SIGNERS = 20 };

struct signature {
    unsigned char bytes[4096];
    size_t len;
};

static const unsigned char MESSAGE[] = "to be signed";
static EVP_PKEY *key;

/* Empties the error queue, and says whether it named `cause`. */
static int failed_because(const char *cause) {
    const char *text;
    int found = 0;
    while (ERR_get_error_all(NULL, NULL, NULL, &text, NULL)) found |= strstr(text, cause) != NULL;
    return found;
}

static EVP_PKEY *load(OSSL_LIB_CTX *library, const char *uri) {
    OSSL_STORE_CTX *store = OSSL_STORE_open_ex(uri, library, NULL, NULL, NULL, NULL, NULL, NULL);
    CHECK(store);
    OSSL_STORE_INFO *info = OSSL_STORE_load(store);
    CHECK(info && OSSL_STORE_eof(store));
    EVP_PKEY *loaded = OSSL_STORE_INFO_get1_PKEY(info);
    OSSL_STORE_INFO_free(info);
    CHECK(OSSL_STORE_close(store) && loaded);
    return loaded;
}

/* A signature begins with a version, and then its period. */
static uint64_t period_of(const struct signature *signature) {
    uint64_t period = 0;
    for (int at = 1; at <= 8; at++) period = period << 8 | signature->bytes[at];
    return period;
}

static int sign(EVP_PKEY *signer, struct signature *out) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    out->len = sizeof out->bytes;
    int done = EVP_DigestSignInit(context, NULL, NULL, NULL, signer) == 1 &&
               EVP_DigestSign(context, out->bytes, &out->len, MESSAGE, sizeof MESSAGE) == 1;
    EVP_MD_CTX_free(context);
    return done;
}

static int verify(EVP_PKEY *signer, const struct signature *signature) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    CHECK(EVP_DigestVerifyInit(context, NULL, NULL, NULL, signer) == 1);
    int result = EVP_DigestVerify(context, signature->bytes, signature->len, MESSAGE, sizeof MESSAGE);
    EVP_MD_CTX_free(context);
    return result == 1;
}

/* Signs and verifies, and returns the period that this took. */
static uint64_t take_period(void) {
    struct signature signature;
    CHECK(sign(key, &signature) && verify(key, &signature));
    return period_of(&signature);
}

static void sizes_and_short_buffers_cost_no_period(void) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t len = 0;
    CHECK(EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1);
    CHECK(EVP_DigestSign(context, NULL, &len, MESSAGE, sizeof MESSAGE) == 1);
    CHECK(len == (size_t)EVP_PKEY_get_size(key) && EVP_PKEY_get_security_bits(key) == 128);
    unsigned char *short_buffer = malloc(--len);
    CHECK(EVP_DigestSign(context, short_buffer, &len, MESSAGE, sizeof MESSAGE) != 1);
    CHECK(failed_because("needs room"));
    free(short_buffer);
    EVP_MD_CTX_free(context);
    CHECK(take_period() == 3);
}

static void copies_of_a_context_take_their_own_periods(void) {
    EVP_MD_CTX *context = EVP_MD_CTX_new(), *copy = EVP_MD_CTX_new();
    struct signature first = {.len = sizeof first.bytes}, second = {.len = sizeof second.bytes};
    CHECK(EVP_DigestSignInit(context, NULL, EVP_sha512(), NULL, key) == 1);
    CHECK(EVP_DigestSignUpdate(context, "dropped", 7) == 1);
    CHECK(EVP_DigestSignInit(context, NULL, NULL, NULL, NULL) == 1);
    CHECK(EVP_DigestSignUpdate(context, MESSAGE, 5) == 1);
    CHECK(EVP_DigestSignUpdate(context, MESSAGE + 5, sizeof MESSAGE - 5) == 1);
    CHECK(EVP_MD_CTX_copy_ex(copy, context) == 1);
    CHECK(EVP_DigestSignFinal(context, first.bytes, &first.len) == 1);
    EVP_MD_CTX_free(context);
    CHECK(EVP_DigestSignFinal(copy, second.bytes, &second.len) == 1);
    CHECK(verify(key, &first) && verify(key, &second));
    CHECK(period_of(&second) == period_of(&first) + 1);

    for (size_t len = sizeof MESSAGE - 1; len <= sizeof MESSAGE; len++) {
        CHECK(EVP_MD_CTX_reset(copy) == 1 && EVP_DigestVerifyInit(copy, NULL, NULL, NULL, key) == 1);
        CHECK(EVP_DigestVerifyUpdate(copy, MESSAGE, len) == 1);
        CHECK(EVP_DigestVerifyFinal(copy, first.bytes, first.len) == (len == sizeof MESSAGE));
    }
    EVP_MD_CTX_free(copy);
    ERR_clear_error();
}

static void damaged_signatures_fail(void) {
    struct signature whole;
    CHECK(sign(key, &whole));
    for (size_t at = 0; at < whole.len; at += 7) {
        struct signature changed = whole, cut = whole;
        changed.bytes[at] ^= 1;
        cut.len = at;
        CHECK(!verify(key, &changed) && !verify(key, &cut) && failed_because("key "));
    }
}

static void only_the_public_key_comes_out(void) {
    OSSL_PARAM *params = NULL;
    CHECK(EVP_PKEY_todata(key, EVP_PKEY_KEYPAIR, &params) != 1 && failed_because("stays in"));
    CHECK(EVP_PKEY_todata(key, EVP_PKEY_PUBLIC_KEY, &params) == 1);
    CHECK(strcmp(params[0].key, OSSL_PKEY_PARAM_PUB_KEY) == 0 && params[1].key == NULL);

    EVP_PKEY *public = NULL, *copy = EVP_PKEY_dup(key), *other = load(NULL, "evosign:other.key");
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "evosign", NULL);
    CHECK(EVP_PKEY_fromdata_init(context) == 1);
    CHECK(EVP_PKEY_fromdata(context, &public, EVP_PKEY_PUBLIC_KEY, params) == 1);
    CHECK(EVP_PKEY_eq(key, public) == 1 && EVP_PKEY_eq(key, other) == 0);
    struct signature signature;
    CHECK(!sign(public, &signature) && failed_because("a public key cannot sign"));
    CHECK(sign(copy, &signature) && verify(public, &signature) && !verify(other, &signature));
    ERR_clear_error();
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(public), EVP_PKEY_free(copy), EVP_PKEY_free(other);
    OSSL_PARAM_free(params);
}

static void *take_period_into(void *period) {
    *(uint64_t *)period = take_period();
    return NULL;
}

static void threads_take_their_own_periods(void) {
    pthread_t threads[SIGNERS];
    uint64_t periods[SIGNERS], first = take_period() + 1, seen = 0;
    for (int n = 0; n < SIGNERS; n++)
        CHECK(pthread_create(&threads[n], NULL, take_period_into, &periods[n]) == 0);
    for (int n = 0; n < SIGNERS; n++) {
        CHECK(pthread_join(threads[n], NULL) == 0 && periods[n] - first < SIGNERS);
        seen |= 1 << (periods[n] - first);
    }
    CHECK(seen == (1 << SIGNERS) - 1);
}

static void a_child_takes_its_own_period(void) {
    uint64_t before = take_period();
    int status;
    pid_t child = fork();
    if (child == 0) _exit(take_period() != before + 1);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(take_period() == before + 2);
}

static void *take_many_periods(void *unused) {
    for (int n = 0; n < 50; n++) take_period();
    return unused;
}

/* A child that was born while the key file was open would hold its lock, and this would hang. */
static void children_inherit_no_lock(void) {
    pthread_t thread;
    int gate[2];
    char byte;
    CHECK(pipe(gate) == 0 && pthread_create(&thread, NULL, take_many_periods, NULL) == 0);
    for (int n = 0; n < SIGNERS; n++) {
        usleep(1000);
        if (fork() == 0) {
            close(gate[1]);
            if (read(gate[0], &byte, 1) == 0) raise(SIGKILL);
        }
    }
    CHECK(pthread_join(thread, NULL) == 0);
    close(gate[1]), close(gate[0]);
    for (int n = 0; n < SIGNERS; n++) CHECK(wait(NULL) > 0);
}

static void the_key_file_is_the_one_that_was_loaded(void) {
    struct signature signature;
    CHECK(chdir("lib") == 0 && sign(key, &signature) && chdir("..") == 0);
    CHECK(rename("ca.key", "away") == 0 && rename("other.key", "ca.key") == 0);
    CHECK(!sign(key, &signature) && failed_because("another key"));
    CHECK(rename("ca.key", "other.key") == 0 && rename("away", "ca.key") == 0);
}

static void another_instance_comes_and_goes(void) {
    OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();
    OSSL_PROVIDER *provider = OSSL_PROVIDER_load(library, "evosign");
    CHECK(provider);
    EVP_PKEY_free(load(library, "evosign:other.key"));
    CHECK(OSSL_PROVIDER_unload(provider));
    OSSL_LIB_CTX_free(library);
    take_period();
}

static void a_running_program_sees_the_theft(void) {
    struct signature before, after;
    CHECK(sign(key, &before) && sign(key, &after) && verify(key, &after));
    FILE *thefts = fopen("ca.pub", "a");
    CHECK(fprintf(thefts, "stolen-at=%d\n", (int)period_of(&after)) > 0 && fclose(thefts) == 0);
    CHECK(verify(key, &before) && !verify(key, &after) && failed_because("stolen"));
    CHECK(remove("ca.pub") == 0 && !verify(key, &before) && failed_because("cannot read"));
}

int main(void) {
    key = load(NULL, "evosign:ca.key");
    sizes_and_short_buffers_cost_no_period();
    copies_of_a_context_take_their_own_periods();
    damaged_signatures_fail();
    only_the_public_key_comes_out();
    threads_take_their_own_periods();
    a_child_takes_its_own_period();
    children_inherit_no_lock();
    the_key_file_is_the_one_that_was_loaded();
    another_instance_comes_and_goes();
    a_running_program_sees_the_theft();
    EVP_PKEY_free(key);
    puts("done");
    return 0;
}
