# shellcheck shell=bash
# MinGW-w64 and Wine. Source common.sh first.

mingw=x86_64-w64-mingw32

# Installs both, and starts a Wine of the checkout's own, which stop_wine ends.
start_wine() {
    require_packages g++-mingw-w64-x86-64-posix wine wine64
    export WINEPREFIX=${root:?}/build-ci/wine WINEDEBUG=-all
    export WINEDLLOVERRIDES=mscoree,mshtml= # or Wine would download .NET and a browser
    # The compiler's own libraries.
    WINEPATH="$(dirname "$("$mingw-g++-posix" -print-file-name=libstdc++-6.dll)");/usr/$mingw/lib"
    export WINEPATH
    mkdir -p "$WINEPREFIX"
    # Started apart, since Wine's services would keep the first test's output open.
    stop_wine
    wineserver --persistent </dev/null &>/dev/null
    wineboot </dev/null &>/dev/null
    # A crash must end its program, and not start a debugger.
    wine reg add 'HKLM\Software\Microsoft\Windows NT\CurrentVersion\AeDebug' /v Debugger /d false /f >/dev/null
}

stop_wine() {
    wineserver --kill || true # it fails if there is none
    wineserver --wait
}
