' A cell can call any function or declaration of a standard module, but nothing in a class.
' So all that can start a process lives here.

Private Const SECONDS_BEFORE_RETRY As Long = 60
Private Const FEWEST_ROWS_PACKED As Long = 100
Private interpreter As String, launchProblem As String, launchFailedAt As Date

' The user's own settings file, never a workbook's sheet or folder. The interpreter is the only setting.
Private Function GetConfig(configKey As String, Optional fallback As String = "") As String
    If configKey <> "INTERPRETER_WIN" Then Exit Function
    If interpreter = "" Then GetConfigFromFile GetConfigFilePath(), configKey, interpreter
    If Mid$(interpreter, 2, 2) <> ":\" And Left$(interpreter, 2) <> "\\" Then
        interpreter = ""
        Err.Raise 1000, Description:="the add-in's settings name no Python."
    End If
    GetConfig = interpreter
End Function

' No shell, and -I keeps the current folder and PYTHONPATH out of Python's search for code.
Private Function XLPyCommand() As String
    XLPyCommand = """" & GetConfig("INTERPRETER_WIN") & """ -I -m utilmap_addin.server $(CLSID)"
End Function

' A launch that fails takes about half a second, so the other cells of a recalculation do not try again.
Private Function Server() As Object
    If launchProblem <> "" And DateDiff("s", launchFailedAt, Now) < SECONDS_BEFORE_RETRY Then
        Err.Raise 1000, Description:=launchProblem
    End If
    On Error GoTo failed
    Set Server = XLPy
    Exit Function
failed:
    launchProblem = Err.Description
    launchFailedAt = Now
    Err.Raise 1000, Description:=launchProblem
End Function

' For the ribbon's buttons, which show any error as a message.
Public Function Perform(action As String, arguments As Variant) As Variant
    Dim result As Variant
    result = Server().CallUDF("utilmap_addin.ribbon", action, arguments)
    If VarType(result) = vbString Then
        If Left$(result, 7) = "error: " Then Err.Raise 1000, Description:=Mid$(result, 8)
    End If
    Perform = result
End Function

' Python gets values and the workbook's name. Given the workbook itself, xlwings would run code from its sheets.
Public Function Calculate(functionName As String, arguments As Variant, explains As Boolean) As Variant
    Dim values() As Variant, place As Long
    On Error GoTo failed
    ReDim values(0 To UBound(arguments) + 1)
    For place = 0 To UBound(arguments)
        If IsObject(arguments(place)) Then
            values(place) = ValuesOf(arguments(place))
        ElseIf Not IsMissing(arguments(place)) Then
            values(place) = arguments(place)
        End If
    Next
    values(UBound(values)) = CallingWorkbook()
    Calculate = WithErrors(Server().CallUDF("utilmap_addin.functions", functionName, values))
    Exit Function
failed:
    If explains Then
        Calculate = "error: " & Left$(Err.Description, 600) & " Run: utilmap addin doctor"
    Else
        Calculate = CVErr(2015)
    End If
End Function

Private Function CallingWorkbook() As String
    If TypeName(Application.Caller) = "Range" Then CallingWorkbook = Application.Caller.Worksheet.Parent.FullName
End Function

' A whole-column reference is cut to the rows in use.
Private Function ValuesOf(ByVal block As Object) As Variant
    Dim used As Object, rowCount As Long, values As Variant
    If block.Areas.Count > 1 Then Err.Raise 1000, Description:="a range must be one block of cells."
    rowCount = block.Rows.Count
    If block.Row + rowCount > block.Worksheet.Rows.Count Then
        Set used = block.Worksheet.UsedRange
        rowCount = used.Row + used.Rows.Count - block.Row
        If rowCount < 1 Then rowCount = 1
    End If
    values = WithEmptyLinks(block.Resize(rowCount))
    If rowCount < FEWEST_ROWS_PACKED Then
        ValuesOf = values
    Else
        ValuesOf = Packed(values)
    End If
End Function

' A link to an empty cell gives 0, which may be an answer. Here it is empty again.
Private Function WithEmptyLinks(ByVal block As Object) As Variant
    Dim values As Variant, formulas As Variant, down As Long, across As Long
    values = block.Value2
    ' A protected sheet may refuse to show its formulas.
    On Error GoTo done
    If Not IsArray(values) Then
        If ReadsEmptyCell(values, block.Formula, block) Then values = Empty
    ElseIf IsNull(block.HasFormula) Or block.HasFormula Then
        formulas = block.Formula
        For down = 1 To UBound(values, 1)
            For across = 1 To UBound(values, 2)
                If ReadsEmptyCell(values(down, across), formulas(down, across), block) Then values(down, across) = Empty
            Next
        Next
    End If
done:
    WithEmptyLinks = values
End Function

Private Function ReadsEmptyCell(ByVal item As Variant, ByVal formula As String, ByVal block As Object) As Boolean
    Dim verdict As Variant
    If VarType(item) <> vbDouble Or Left$(formula, 1) <> "=" Then Exit Function
    If item <> 0 Then Exit Function
    If Not OnlyLooksUp(formula) Then Exit Function
    ' A formula that Evaluate cannot take, such as a very long one, keeps its 0.
    On Error Resume Next
    verdict = block.Worksheet.Evaluate("ISBLANK(" & Mid$(formula, 2) & ")")
    If VarType(verdict) = vbBoolean Then ReadsEmptyCell = verdict
End Function

' No other formula is evaluated here, since Excel may have been told not to run it.
Private Function OnlyLooksUp(ByVal formula As String) As Boolean
    Dim parts As Variant, place As Long, outside As String, lookup As Variant
    ' A sheet's name, between apostrophes, may hold anything.
    parts = Split(formula, "'")
    For place = 0 To UBound(parts) Step 2
        outside = outside & parts(place)
    Next
    For Each lookup In Array("INDEX(", "MATCH(", "LOOKUP(")
        outside = Replace(outside, lookup, "")
    Next
    OnlyLooksUp = InStr(outside, "(") = 0 And InStr(outside, "|") = 0 And InStr(formula, """") = 0
End Function

' Blanks and small whole numbers, which most answers are, go as one text. packing.py undoes this.
Private Function Packed(values As Variant) As Variant
    Dim characters() As String, others() As Variant, item As Variant, place As Long, count As Long, small As Boolean
    ReDim characters(1 To UBound(values, 1) * UBound(values, 2))
    ReDim others(0 To UBound(characters))
    For Each item In values
        place = place + 1
        small = False
        If VarType(item) = vbDouble Then small = item >= 0 And item <= 199 And item = Int(item)
        If small Then
            characters(place) = ChrW$(256 + item)
        ElseIf IsEmpty(item) Then
            characters(place) = "."
        Else
            characters(place) = "?"
            others(count) = item
            count = count + 1
        End If
    Next
    ReDim Preserve others(0 To count)
    Packed = Array("utilmap: packed range", UBound(values, 1), Join(characters, ""), others)
End Function

' Python cannot return an Excel error, so it returns the error's name.
Private Function WithErrors(ByVal result As Variant) As Variant
    Dim down As Long, across As Long
    If Not IsArray(result) Then
        result = AsCell(result)
    ElseIf HasRows(result) Then
        For down = LBound(result, 1) To UBound(result, 1)
            For across = LBound(result, 2) To UBound(result, 2)
                result(down, across) = AsCell(result(down, across))
            Next
        Next
    Else
        For across = LBound(result) To UBound(result)
            result(across) = AsCell(result(across))
        Next
    End If
    WithErrors = result
End Function

Private Function HasRows(result As Variant) As Boolean
    On Error Resume Next
    HasRows = UBound(result, 2) >= LBound(result, 2)
End Function

Private Function AsCell(ByVal item As Variant) As Variant
    AsCell = item
    If VarType(item) <> vbString Then Exit Function
    If item = "#N/A" Then AsCell = CVErr(2042)
    If item = "#VALUE!" Then AsCell = CVErr(2015)
End Function
