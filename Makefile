# Installs what `cargo install` cannot: the C library, the OpenSSL provider, and the command with
# its manual.
#
#   make && sudo make install            # or install-c, install-provider or install-command
#   make deb

# OpenSSL looks for providers in one folder. Ours goes there unless another place is asked for.
ifeq ($(PREFIX)$(LIBDIR),)
OPENSSL_FOLDER := $(shell openssl version -m 2>/dev/null | cut -s -d'"' -f2)
endif
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
MODULESDIR ?= $(or $(OPENSSL_FOLDER),$(LIBDIR)/ossl-modules)
BUILT ?= $(or $(CARGO_TARGET_DIR),target)/release
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SHARE = $(DESTDIR)$(PREFIX)/share
ZSH = $(SHARE)/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)

.PHONY: all install install-c install-provider install-command deb

all:
	cargo build --release --locked -p evosign-cli -p evosign-c -p evosign-provider

install: install-c install-provider install-command

install-c:
	install -Dm644 crates/evosign-c/include/evosign.h "$(DESTDIR)$(PREFIX)/include/evosign.h"
	install -Dm644 "$(BUILT)/libevosign_c.a" "$(DESTDIR)$(LIBDIR)/libevosign.a"
	install -Dm644 "$(BUILT)/libevosign_c.so" "$(DESTDIR)$(LIBDIR)/libevosign.so.0"
	ln -sf libevosign.so.0 "$(DESTDIR)$(LIBDIR)/libevosign.so"
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
		crates/evosign-c/evosign.pc.in > "$(DESTDIR)$(LIBDIR)/pkgconfig/evosign.pc"

install-provider:
	install -Dm644 "$(BUILT)/libevosign_provider.so" "$(DESTDIR)$(MODULESDIR)/evosign.so"

install-command:
	install -Dm755 "$(BUILT)/evosign" "$(DESTDIR)$(PREFIX)/bin/evosign"
	install -d "$(SHARE)/bash-completion/completions" "$(ZSH)" \
		"$(SHARE)/fish/vendor_completions.d"
	"$(BUILT)/evosign" man "$(SHARE)/man/man1"
	"$(BUILT)/evosign" completions bash > "$(SHARE)/bash-completion/completions/evosign"
	"$(BUILT)/evosign" completions zsh > "$(ZSH)/_evosign"
	"$(BUILT)/evosign" completions fish > "$(SHARE)/fish/vendor_completions.d/evosign.fish"

deb: all
	packaging/deb "$(BUILT)" $(VERSION)
