/* OpenSSL's Ed448 as a base scheme, inside mmm: a key with four billion periods. */

#include <evosign.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEY_LEN = 57, SIGNATURE_LEN = 114 };

/* OpenSSL's calls give 1 for success, and evosign's callbacks 0. */
static int status_of(int succeeded) {
    return succeeded ? EVOSIGN_OK : EVOSIGN_CRYPTO;
}

static int generate(void *context, const uint8_t *seed, uint8_t *secret) {
    (void)context;
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    int succeeded = hash && EVP_DigestInit_ex(hash, EVP_shake256(), NULL) == 1 &&
                    EVP_DigestUpdate(hash, seed, EVOSIGN_SEED_LEN) == 1 &&
                    EVP_DigestFinalXOF(hash, secret, KEY_LEN) == 1;
    EVP_MD_CTX_free(hash);
    return status_of(succeeded);
}

static int public_key(void *context, const uint8_t *secret, uint64_t period, uint8_t *out) {
    (void)context, (void)period;
    size_t len = KEY_LEN;
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED448, NULL, secret, KEY_LEN);
    int succeeded = key && EVP_PKEY_get_raw_public_key(key, out, &len) == 1;
    EVP_PKEY_free(key);
    return status_of(succeeded);
}

static int sign(void *context, const uint8_t *secret, uint64_t period, const uint8_t *message,
                size_t len, uint8_t *signature) {
    (void)context, (void)period;
    size_t signature_len = SIGNATURE_LEN;
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED448, NULL, secret, KEY_LEN);
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    int succeeded = key && signer && EVP_DigestSignInit(signer, NULL, NULL, NULL, key) == 1 &&
                    EVP_DigestSign(signer, signature, &signature_len, message, len) == 1;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    return status_of(succeeded);
}

static int verify(void *context, const uint8_t *public_bytes, uint64_t period,
                  const uint8_t *message, size_t len, const uint8_t *signature) {
    (void)context, (void)period;
    EVP_PKEY *key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED448, NULL, public_bytes, KEY_LEN);
    EVP_MD_CTX *verifier = EVP_MD_CTX_new();
    int succeeded = key && verifier && EVP_DigestVerifyInit(verifier, NULL, NULL, NULL, key) == 1 &&
                    EVP_DigestVerify(verifier, signature, SIGNATURE_LEN, message, len) == 1;
    EVP_MD_CTX_free(verifier);
    EVP_PKEY_free(key);
    return status_of(succeeded);
}

static void must(evosign_status status) {
    if (status != EVOSIGN_OK) {
        fprintf(stderr, "%s\n", evosign_last_error());
        exit(2);
    }
}

int main(void) {
    const evosign_scheme ed448 = {
        .struct_size = sizeof(evosign_scheme),
        .secret_len = KEY_LEN,
        .public_key_len = KEY_LEN,
        .signature_len = SIGNATURE_LEN,
        .generate = generate,
        .public_key = public_key,
        .sign = sign,
        .verify = verify,
    };
    evosign_options *options;
    must(evosign_options_new(&options));
    must(evosign_options_add_scheme(options, "openssl/ed448", &ed448));

    evosign_key *key;
    must(evosign_key_create(options, "mmm(32, openssl/ed448)", "ed448.key", &key));
    must(evosign_key_evolve_to(key, 20));
    evosign_key_free(key);

    evosign_buffer *signature;
    must(evosign_key_open(options, "ed448.key", &key));
    must(evosign_sign(key, "hello", 5, &signature));
    evosign_key_free(key);

    evosign_public *trusted;
    uint64_t period;
    const uint8_t *bytes = evosign_buffer_data(signature);
    size_t len = evosign_buffer_len(signature);
    must(evosign_public_read(options, "ed448.pub", &trusted));
    must(evosign_verify(trusted, "hello", 5, bytes, len, &period));
    printf("hello: valid, from period %" PRIu64 "\n", period);
    printf("jello: %s\n", evosign_strerror(evosign_verify(trusted, "jello", 5, bytes, len, NULL)));

    evosign_public_free(trusted);
    evosign_buffer_free(signature);
    evosign_options_free(options);
    return 0;
}
