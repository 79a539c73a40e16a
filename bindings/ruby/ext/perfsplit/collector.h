/* CRuby's collector. Both the gem and the loader of `perfsplit stat` have a copy. */
#ifndef PERFSPLIT_RUBY_COLLECTOR_H
#define PERFSPLIT_RUBY_COLLECTOR_H

/* Registers the collector until the VM ends, unless any copy has already. May raise. */
void perfsplit_ruby_attach(void);

#endif
