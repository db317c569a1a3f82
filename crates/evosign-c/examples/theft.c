/* A theft, survived: what was signed before it stays valid, and the thief's signature is refused. */

#include <evosign.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void must(evosign_status status) {
    if (status != EVOSIGN_OK) {
        fprintf(stderr, "%s\n", evosign_last_error());
        exit(2);
    }
}

static evosign_buffer *sign(evosign_key *key, const char *text) {
    evosign_signer *signer;
    evosign_buffer *signature;
    must(evosign_sign_init("order.txt", NULL, &signer));
    must(evosign_sign_update(signer, text, strlen(text)));
    must(evosign_sign_final(signer, key, &signature));
    evosign_signer_free(signer);
    return signature;
}

static void report(const evosign_public *trusted, const char *text, const evosign_buffer *signature) {
    evosign_verifier *verifier;
    uint64_t period;
    must(evosign_verify_init(evosign_buffer_data(signature), evosign_buffer_len(signature), &verifier));
    must(evosign_verify_update(verifier, text, strlen(text)));
    evosign_status status = evosign_verify_final(verifier, trusted, &period);
    if (status == EVOSIGN_OK)
        printf("%s: valid, from period %" PRIu64 "\n", text, period);
    else
        printf("%s: %s\n", text, evosign_strerror(status));
    evosign_verifier_free(verifier);
}

int main(void) {
    evosign_key *key;
    must(evosign_key_create(NULL, NULL, "shop.key", &key));
    evosign_buffer *honest = sign(key, "pay 10");
    uint64_t stolen_at = evosign_key_period(key);
    evosign_buffer *forged = sign(key, "pay 10,000");
    evosign_key_free(key);

    evosign_public *trusted;
    must(evosign_public_read(NULL, "shop.pub", &trusted));
    must(evosign_public_set_stolen_at(trusted, stolen_at));
    report(trusted, "pay 10", honest);
    report(trusted, "pay 10,000", forged);

    evosign_public_free(trusted);
    evosign_buffer_free(honest);
    evosign_buffer_free(forged);
    return 0;
}
