/* Signs or verifies a file of any size, as the command does.
 *
 *   files sign my.key FILE       writes FILE.evosig
 *   files verify my.pub FILE
 */

#include <evosign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char piece[1 << 16], text[1 << 22];

static void check(evosign_status status) {
    if (status == EVOSIGN_OK) return;
    fprintf(stderr, "%s\n", evosign_last_error());
    exit(status == EVOSIGN_BAD_SIGNATURE || status == EVOSIGN_OTHER_KEY || status == EVOSIGN_STOLEN ? 1 : 2);
}

static void check_io(int succeeded, const char *path) {
    if (succeeded) return;
    perror(path);
    exit(2);
}

static void sign(const char *key_path, FILE *data, const char *path, const char *signature_path) {
    const char *slash = strrchr(path, '/');
    evosign_signer *signer;
    evosign_key *key;
    evosign_buffer *signature;
    check(evosign_sign_init(slash ? slash + 1 : path, NULL, &signer));
    for (size_t len; (len = fread(piece, 1, sizeof piece, data)) > 0;)
        check(evosign_sign_update(signer, piece, len));
    check_io(!ferror(data), path);
    check(evosign_key_open(NULL, key_path, &key));
    check(evosign_sign_final(signer, key, &signature));

    FILE *out = fopen(signature_path, "wx");
    check_io(out && fputs((const char *)evosign_buffer_data(signature), out) >= 0 && !fclose(out), signature_path);
    evosign_buffer_free(signature), evosign_key_free(key), evosign_signer_free(signer);
}

static void verify(const char *keys_path, FILE *data, const char *path, const char *signature_path) {
    evosign_public *keys;
    evosign_verifier *verifier;
    uint64_t period;
    FILE *in = fopen(signature_path, "rb");
    check_io(in != NULL, signature_path);
    check(evosign_verify_init(text, fread(text, 1, sizeof text, in), &verifier));
    fclose(in);
    check(evosign_public_read(NULL, keys_path, &keys));
    for (size_t len; (len = fread(piece, 1, sizeof piece, data)) > 0;)
        check(evosign_verify_update(verifier, piece, len));
    check_io(!ferror(data), path);
    check(evosign_verify_final(verifier, keys, &period));
    printf("valid, from period %llu\n", (unsigned long long)period);
    evosign_verifier_free(verifier), evosign_public_free(keys);
}

int main(int count, char **arguments) {
    char signature_path[4096];
    if (count != 4 || (strcmp(arguments[1], "sign") && strcmp(arguments[1], "verify")) ||
        snprintf(signature_path, sizeof signature_path, "%s.evosig", arguments[3]) >= (int)sizeof signature_path) {
        fputs("usage: files sign KEY FILE, or files verify PUB FILE\n", stderr);
        return 2;
    }
    FILE *data = fopen(arguments[3], "rb");
    check_io(data != NULL, arguments[3]);
    (strcmp(arguments[1], "sign") ? verify : sign)(arguments[2], data, arguments[3], signature_path);
    return fclose(data) ? 2 : 0;
}
