AllCops:
  NewCops: disable
  SuggestExtensions: false
  TargetRubyVersion: 3.1
Layout/LineLength:
  Max: 110
Style/GlobalVars:
  AllowedVariables: [$CFLAGS, $LOCAL_LIBS]
Style/HashSyntax:
  EnforcedShorthandSyntax: never
