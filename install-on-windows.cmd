@echo off
rem Double-click to install utilmap, its Excel add-in and a Start-menu entry, for you alone.
rem It needs no administrator rights. Run it again to upgrade.
setlocal
echo Close Excel and any utilmap window, whose files could not be replaced while they are open.
pause
rem Many workplaces sign web traffic with a certificate that only Windows knows.
set "UV_SYSTEM_CERTS=1"
set "UV_NATIVE_TLS=1"
set "PATH=%USERPROFILE%\.local\bin;%PATH%"
if not defined UV_PYTHON set "UV_PYTHON=3.13"

if exist "%~dp0pyproject.toml" goto find_uv
echo Extract the whole zip file first, then double-click this file in the extracted folder.
goto failed

:find_uv
uv --version
if not errorlevel 1 goto install
echo Installing uv, which fetches Python and what utilmap needs.
powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/install.ps1 | iex"
if errorlevel 1 goto failed

:install
rem Compiling now spares Excel a long wait for its first result.
uv tool install --force --compile-bytecode --reinstall-package utilmap "%~dp0."
if errorlevel 1 goto failed
uv tool update-shell
utilmap addin shortcut
if errorlevel 1 goto failed
utilmap addin install
if errorlevel 1 goto no_addin
echo.
echo Done. Open utilmap from the Start menu, or start Excel and look for its tab.
pause
exit /b 0

:no_addin
echo.
echo The app is in your Start menu, but the Excel add-in is not working. The lines above say why.
pause
exit /b 2

:failed
echo.
echo utilmap was not installed. The lines above say why.
pause
exit /b 1
