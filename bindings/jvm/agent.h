/* Between the agent and the native half of the jar; no part of the API. */
#ifndef PERFSPLIT_JVM_AGENT_H
#define PERFSPLIT_JVM_AGENT_H

#include <jni.h>

#include "perfsplit/api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Hooks a running JVM, unless `stat` has. Returns NULL, or why it cannot be done. */
PERFSPLIT_EXPORT const char* perfsplit_jvm_attach(JavaVM* vm, JNIEnv* env);

#ifdef __cplusplus
}
#endif

#endif
