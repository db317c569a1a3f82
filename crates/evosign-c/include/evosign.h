/* evosign: forward-secure signatures. Generated from the library's source; do not edit.
 *
 * - A call returns EVOSIGN_OK, which is 0 and NOT 1 as in OpenSSL, or a reason for failure.
 * - A new handle is stored in `*out`, which is NULL after a failure. Free each handle with its own
 *   function; those take NULL. Inputs are copied or used at once.
 * - A pointer is NULL, which is refused unless stated, or valid for its use.
 * - Any number of threads may use a handle through `const` pointers. A call that takes it without
 *   `const` needs it alone.
 * - A thread needs 1 MiB of stack.
 * - fork() copies keys, and a copy does not evolve. Open keys after forking.
 */

#ifndef EVOSIGN_H
#define EVOSIGN_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define EVOSIGN_CHECK __attribute__((warn_unused_result))
#else
#define EVOSIGN_CHECK
#endif

// Make and use keys with weak parameters, such as a modulus under 2048 bits.
#define EVOSIGN_ALLOW_WEAK 1

// Let a scheduled key move by more than 35 days and more than two periods at once.
#define EVOSIGN_CONFIRM_JUMP 2

// Wait while another handle has the key file open, in place of failing with EVOSIGN_BUSY.
#define EVOSIGN_WAIT 4

// The length of the seed that `generate` gets.
#define EVOSIGN_SEED_LEN 32

// Bytes that the library has made.
typedef struct evosign_buffer evosign_buffer;

// A secret key.
//
// One in memory stays in its period until it is evolved. One in a key file follows the rules of
// the `evosign` command: a counter key evolves and is saved before each signature is returned,
// and a scheduled key first catches up with the clock. While a scheduled key is open, nothing else
// can evolve it: call evosign_key_evolve() in every period.
typedef struct evosign_key evosign_key;

// Settings for keys. Wherever they are taken as `const`, NULL means the defaults. They may be
// freed before the keys that were made with them.
typedef struct evosign_options evosign_options;

// One or more trusted public keys, with what is known of their theft. Reuse the handle: it caches
// the periods that it has verified, which makes later signatures cheaper to check.
typedef struct evosign_public evosign_public;

// Data that is being signed.
typedef struct evosign_signer evosign_signer;

// Data that is being verified.
typedef struct evosign_verifier evosign_verifier;

// What a call returns: EVOSIGN_OK, which is 0, or a reason for failure. More may be added.
typedef int evosign_status;

// A signature scheme of your own, to use inside the constructions.
//
// Each callback returns EVOSIGN_OK, which is 0, for success, and anything else for failure. They
// may be called on several threads at once, and must not throw or jump out. evosign keeps each
// secret in locked memory and wipes it, so keep no copy. The sizes, and the keys that seeds give,
// must never change: stored keys regenerate from seeds.
typedef struct evosign_scheme {
    // Set this to sizeof(evosign_scheme), so that later versions can add fields.
    size_t struct_size;
    // Passed to every callback. It must outlive every handle that uses the scheme.
    void *context;
    // The sizes of a secret, a public key and a signature: each fixed, from 1 byte to 1 MiB. Pad a
    // value whose size varies.
    size_t secret_len;
    size_t public_key_len;
    size_t signature_len;
    // How many periods a key has. 0 and 1 both mean an ordinary scheme.
    uint64_t periods;
    // The most bytes of stack that a callback uses, up to 512 KiB. Less than 64 KiB counts as 64
    // KiB. evosign wipes that much stack after each callback that handles a secret.
    size_t stack_usage;
    // Derives the secret of period 0 from a uniformly random seed, and from nothing else.
    int (*generate)(void *context, const uint8_t *seed, uint8_t *secret);
    // Derives the public key, which is the same in every period.
    int (*public_key)(void *context, const uint8_t *secret, uint64_t period, uint8_t *public_key);
    int (*sign)(void *context,
                const uint8_t *secret,
                uint64_t period,
                const uint8_t *message,
                size_t len,
                uint8_t *signature);
    // Must return EVOSIGN_OK only for a valid signature. The key and the signature are untrusted.
    int (*verify)(void *context,
                  const uint8_t *public_key,
                  uint64_t period,
                  const uint8_t *message,
                  size_t len,
                  const uint8_t *signature);
    // Overwrites the secret with that of a later period. NULL for an ordinary scheme.
    int (*evolve)(void *context, uint8_t *secret, uint64_t from, uint64_t to);
} evosign_scheme;

// Done, or verified.
#define EVOSIGN_OK 0

// Rejected: the data or the signature was changed, or the signature is malformed.
#define EVOSIGN_BAD_SIGNATURE 1

// Rejected: the signature names a key that is not among the trusted ones.
#define EVOSIGN_OTHER_KEY 2

// Rejected: the signature is correct, but its period is that of the key's theft or a later one.
#define EVOSIGN_STOLEN 3

// A NULL pointer, or a call out of order.
#define EVOSIGN_MISUSE 4

// A key, an expression or another input does not follow its format.
#define EVOSIGN_MALFORMED 5

// An unknown scheme, a newer format, or something that this key cannot do.
#define EVOSIGN_UNSUPPORTED 6

// A size or an amount of work is past its limit.
#define EVOSIGN_LIMIT 7

// The period is erased, or past the key's last.
#define EVOSIGN_PERIOD 8

// The key's last period is over.
#define EVOSIGN_USED_UP 9

// A scheduled key would jump far. See EVOSIGN_CONFIRM_JUMP.
#define EVOSIGN_LONG_JUMP 10

// The passphrase is missing or wrong.
#define EVOSIGN_PASSPHRASE 11

// The wrap file is missing or wrong.
#define EVOSIGN_WRAP_FILE 12

// Another handle has the key file open. See EVOSIGN_WAIT.
#define EVOSIGN_BUSY 13

// The parameters are weak. See EVOSIGN_ALLOW_WEAK.
#define EVOSIGN_WEAK 14

// Reading or writing a file failed.
#define EVOSIGN_IO 15

// The handle is spoilt, by a failed update or by fork(). Free it and open the key again.
#define EVOSIGN_REOPEN 16

// A base scheme, one of its callbacks or the random generator failed.
#define EVOSIGN_CRYPTO 17

// A fault in evosign itself.
#define EVOSIGN_INTERNAL 18

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The buffer's bytes, followed by a NUL that the length does not count. NULL if `buffer` is NULL.
const uint8_t *evosign_buffer_data(const struct evosign_buffer *buffer);

// How many bytes there are. 0 for NULL.
size_t evosign_buffer_len(const struct evosign_buffer *buffer);

void evosign_buffer_free(struct evosign_buffer *buffer);

// Makes a key in memory, at period 0. `scheme` is an expression such as "mmm(32, ml-dsa-65)", or
// NULL for the default.
evosign_status evosign_key_generate(const struct evosign_options *options,
                                    const char *scheme,
                                    struct evosign_key **out);

// Makes a key in the file `path`, such as "my.key", and its public key in "my.pub". Neither may
// exist. The key stays open.
evosign_status evosign_key_create(const struct evosign_options *options,
                                  const char *scheme,
                                  const char *path,
                                  struct evosign_key **out);

// Opens a key file, and keeps it locked until the key is freed.
evosign_status evosign_key_open(const struct evosign_options *options,
                                const char *path,
                                struct evosign_key **out);

// The key's current period. For a used-up key this equals evosign_key_periods(). 0 for NULL.
uint64_t evosign_key_period(const struct evosign_key *key);

// How many periods the key has in all. 0 for NULL.
uint64_t evosign_key_periods(const struct evosign_key *key);

// Gives a warning to show to the key's owner, or an empty buffer if there is none. It warns when
// the journal shows that periods are being used again, as happens with a key restored from a copy.
// Call it after evosign_key_open().
evosign_status evosign_key_warning(const struct evosign_key *key, struct evosign_buffer **out);

// The key's public key, which is the same in every period.
evosign_status evosign_key_public(const struct evosign_key *key, struct evosign_public **out);

// Erases the current period and moves to the next. A scheduled key in a key file moves to the
// period that the clock is in, if it is not there yet.
evosign_status evosign_key_evolve(struct evosign_key *key);

// Erases every period before `period`.
evosign_status evosign_key_evolve_to(struct evosign_key *key, uint64_t period);

// Signs a message in one call. The signature is binary, and only evosign_verify() checks it. It is
// not recorded in the key's journal. For an .evosig file, use evosign_sign_init().
evosign_status evosign_sign(struct evosign_key *key,
                            const void *message,
                            size_t len,
                            struct evosign_buffer **out);

// Wipes the key from memory, and unlocks its file.
void evosign_key_free(struct evosign_key *key);

evosign_status evosign_options_new(struct evosign_options **out);

// Sets the passphrase of key files, which is copied into locked memory.
evosign_status evosign_options_set_passphrase(struct evosign_options *options,
                                              const void *passphrase,
                                              size_t len);

// Names the separate file that holds a key file's wrapping key. Leave it out of backups.
evosign_status evosign_options_set_wrap_file(struct evosign_options *options, const char *path);

// Makes new keys scheduled ones: period 0 begins at the Unix time `start`, and each lasts
// `seconds`.
evosign_status evosign_options_set_schedule(struct evosign_options *options,
                                            int64_t start,
                                            uint64_t seconds);

// Sets any of EVOSIGN_ALLOW_WEAK, EVOSIGN_CONFIRM_JUMP and EVOSIGN_WAIT, and clears the others.
evosign_status evosign_options_set_flags(struct evosign_options *options, uint32_t flags);

void evosign_options_free(struct evosign_options *options);

// Reads the text of a public key file.
evosign_status evosign_public_parse(const struct evosign_options *options,
                                    const void *text,
                                    size_t len,
                                    struct evosign_public **out);

// Reads a public key file.
evosign_status evosign_public_read(const struct evosign_options *options,
                                   const char *path,
                                   struct evosign_public **out);

// The text of a public key file: a line for each key.
evosign_status evosign_public_text(const struct evosign_public *keys, struct evosign_buffer **out);

// The fingerprint in hexadecimal. There must be exactly one key.
evosign_status evosign_public_fingerprint(const struct evosign_public *keys,
                                          struct evosign_buffer **out);

// Gives a warning to show if a key has weak parameters, or else an empty buffer. Signatures of
// weak keys still verify.
evosign_status evosign_public_warning(const struct evosign_public *keys,
                                      struct evosign_buffer **out);

// Records that the key was stolen in `period`: signatures of that period and later ones are
// rejected. There must be exactly one key; for several, put `stolen-at=` in their file.
evosign_status evosign_public_set_stolen_at(struct evosign_public *keys, uint64_t period);

// Checks a signature from evosign_sign(). Only on success, stores the signature's period in
// `period`, unless that is NULL.
EVOSIGN_CHECK
evosign_status evosign_verify(const struct evosign_public *keys,
                              const void *message,
                              size_t len,
                              const void *signature,
                              size_t signature_len,
                              uint64_t *period);

void evosign_public_free(struct evosign_public *keys);

// Adds a scheme under a lower-case name with a namespace, such as "acme/ed448". The table is
// copied. The scheme is tried once, and refused if it cannot verify its own signature, accepts it
// for another message, or gives two keys for one seed.
evosign_status evosign_options_add_scheme(struct evosign_options *options,
                                          const char *name,
                                          const struct evosign_scheme *scheme);

// A fixed description of a status. Never NULL.
const char *evosign_strerror(evosign_status status);

// The cause of this thread's latest failure, in full and safe to print. Never NULL, and valid
// until the thread's next failure.
const char *evosign_last_error(void);

// The library's version, such as "1.2.3".
const char *evosign_version(void);

// Starts a signature. A file's base `name` and a `comment` are signed with the data; either may be
// NULL.
evosign_status evosign_sign_init(const char *name,
                                 const char *comment,
                                 struct evosign_signer **out);

evosign_status evosign_sign_update(struct evosign_signer *signer, const void *data, size_t len);

// Signs the data so far, and gives the text of an .evosig file. With a key file, the signature is
// recorded in the key's journal.
evosign_status evosign_sign_final(const struct evosign_signer *signer,
                                  struct evosign_key *key,
                                  struct evosign_buffer **out);

// Like evosign_sign_final(), for `count` signers at once, all in one period. `out` must have room
// for `count` buffers. On success `out[i]` is the signature of `signers[i]`; on failure all are
// NULL.
evosign_status evosign_sign_final_all(struct evosign_signer *const *signers,
                                      size_t count,
                                      struct evosign_key *key,
                                      struct evosign_buffer **out);

void evosign_signer_free(struct evosign_signer *signer);

// Starts to check the text of an .evosig file. Nothing is proven until evosign_verify_final().
// A signature in a newer format gives EVOSIGN_UNSUPPORTED: it is neither valid nor forged.
evosign_status evosign_verify_init(const void *signature,
                                   size_t len,
                                   struct evosign_verifier **out);

evosign_status evosign_verify_update(struct evosign_verifier *verifier,
                                     const void *data,
                                     size_t len);

// Checks that one of `keys` signed the data so far, before any theft. Only on success, stores the
// signature's period in `period`, unless that is NULL.
EVOSIGN_CHECK
evosign_status evosign_verify_final(struct evosign_verifier *verifier,
                                    const struct evosign_public *keys,
                                    uint64_t *period);

// The fingerprint of the key that signed, once evosign_verify_final() has succeeded.
evosign_status evosign_verified_fingerprint(const struct evosign_verifier *verifier,
                                            struct evosign_buffer **out);

// The name that was signed, once evosign_verify_final() has succeeded. It may hold any bytes.
evosign_status evosign_verified_name(const struct evosign_verifier *verifier,
                                     struct evosign_buffer **out);

// The comment that was signed, once evosign_verify_final() has succeeded. It is UTF-8, and may
// hold control characters.
evosign_status evosign_verified_comment(const struct evosign_verifier *verifier,
                                        struct evosign_buffer **out);

// The time that was signed, in Unix seconds, once evosign_verify_final() has succeeded. It is only
// the signer's claim: a thief can claim any time.
evosign_status evosign_verified_time(const struct evosign_verifier *verifier, int64_t *out);

void evosign_verifier_free(struct evosign_verifier *verifier);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* EVOSIGN_H */
